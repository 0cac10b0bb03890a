"""Small files that ask for huge work. Each runs as its own process, in 1 GB of address space."""

import json
import subprocess
import sys

import pytest
import write_limits

from exact_relu.kernel.certificate import FORMAT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's address-space limit")

CAPPED = (
    "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30));"
    "from exact_relu.cli import main; main()"
)
COPY = {"weights": [[0, 0, "1"]], "bias": ["0"]}
NOTHING = {"weights": [], "bias": ["0"]}


def network(inputs=1, **fields):
    return {"format": "exact-relu-network/1", "inputs": inputs} | fields


def repeated(*counts):
    repeats = [{"block": "repeat", "body": i, "times": times} for i, times in enumerate(counts)]
    return network(blocks=[{"block": "layers", "inputs": 1, "layers": [COPY, COPY]}, *repeats])


def certificate(witness, **claim):
    return {"format": FORMAT, "claim": claim, "witness": witness}


def zero_against(target, domain, witness, kind="sup_error", **fields):
    zero = network(len(domain), layers=[NOTHING])
    fields |= {"network": zero, "target": target, "domain": domain, "lower": "0", "upper": "1"}
    return certificate(witness, kind=kind, **fields)


def long_polynomial(leaf):
    step = {"rule": "enclose", "usual": [leaf], "special": {}}
    return zero_against("x^200", [["0", "3^9000000"]], {"proof": [step]})


ZERO = network(layers=[NOTHING])
HOSTILE = {
    "power": ("error --target 2^99999999999 --domain 0:1", ZERO, "limit"),
    "tower": ("error --target exp(exp(exp(9))) --domain 0:1", ZERO, "too large"),
    "inputs": ("info", network(10**12, layers=[NOTHING]), "limit"),
    "repeat": ("convert flat.onnx", repeated(10**18), "limit"),
    "nesting": ("check", "[" * 100_000 + "]" * 100_000, "nested"),
    "depth": (
        "check",
        certificate(
            {}, kind="size_exceeded", network=repeated(10**4000, 10**4000), limits={"depth": 1}
        ),
        "limit",
    ),
    "bernstein": ("check", long_polynomial(["bernstein"]), "too long"),
    "sturm": ("check", long_polynomial(["sturm", "1"]), "too long"),
    "variables": (
        "check",
        certificate(
            {"proof": [{"rule": "symbolic"}]},
            kind="contract",
            network=network(10**7, layers=[NOTHING]),
            given=[],
            shows=[{"value": [["1", ["y0"]]], "lo": "0"}],
        ),
        "variables",
    ),
    "lattice": (
        "check",
        zero_against(
            "pi*x*y*z",
            [["0", "1"]] * 3,
            {"proof": [{"rule": "simplex", "lattice": [list(range(50))] * 3, "bits": 16384}]},
        ),
        "128 MB",
    ),
    "moments": (
        "check",
        zero_against(
            "x^2",
            [["0", "1"]] * 8,
            {"quadrature": {"bits": 64, "usual": [["integrate", 64, 64]], "special": {}}},
            "lp_error",
            norm="2",
        ),
        "moments",
    ),
}


@pytest.fixture
def capped(tmp_path):
    def run(line, document):
        text = document if isinstance(document, str) else json.dumps(document)
        (tmp_path / "file.json").write_text(text)
        name, *rest = line.split()
        command = [sys.executable, "-c", CAPPED, name, "file.json", *rest]
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False
        )

    return run


@pytest.mark.parametrize("name", HOSTILE)
def test_a_request_for_too_much_ends_with_one_line(capped, name):
    line, document, cause = HOSTILE[name]
    done = capped(line, document)
    [message] = (done.stdout + done.stderr).splitlines()
    assert done.returncode in (2, 3, 4)
    assert cause in message


@pytest.mark.slow
def test_a_network_100_000_layers_deep_is_proved_right(capped):
    done = capped(
        "error --target relu(x) --domain -1:1 --bound 0", network(layers=[COPY] * 100_001)
    )
    assert done.returncode == 0


def test_a_weight_of_100_000_digits_is_used_exactly(capped):
    weight = "7" * 100_000
    scaling = network(layers=[{"weights": [[0, 0, weight]], "bias": ["0"]}])
    assert json.loads(capped("range --domain 0:1 --json", scaling).stdout)["upper"] == weight


@pytest.mark.parametrize(("target", "domain"), [("sin(pi*x)", "0:1"), ("sqrt(1-x^2)", "-1:1")])
def test_a_bound_that_is_attained_ends_by_itself(capped, target, domain):
    assert capped(f"error --target {target} --domain {domain} --bound 1", ZERO).returncode in (0, 3)


def test_the_specification_lists_the_current_limits():
    listed = write_limits.PATH.read_text(encoding="utf-8")
    assert listed == write_limits.page(), "run scripts/write_limits.py"
