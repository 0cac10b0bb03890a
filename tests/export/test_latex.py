"""Theorems in LaTeX: every kind has one, it holds the whole claim, and it compiles."""

import json
import re
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from gallery import FORMAT1, GALLERY, with_value
from mutations import places

import exact_relu as xr
from exact_relu.export.latex import document, theorem
from exact_relu.export.latex.draft import THEOREMS
from exact_relu.formats.whole_claim import fingerprint
from exact_relu.kernel.catalogue import CLAIMS
from exact_relu.kernel.certificate import Certificate
from exact_relu.kernel.numbers import RATIO

x, y = xr.inputs(2)
TENT = xr.Network.of([x], [2 * xr.relu(x) - 4 * xr.relu(x - xr.rational("1/2"))])
ODD_NAMES = ["rho", "ρ", "größe", "скорость", "_input", "T_in_2", "pi", "e", "a" * 90, "k", "Δp"]  # noqa: RUF001


def claim_of(certificate):
    return Certificate.read(json.dumps(certificate).encode()).claim


def changed(name, **fields):
    """A claim of the gallery with other fields. It need not be true to be typeset."""
    return claim_of(GALLERY[name] | {"claim": GALLERY[name]["claim"] | fields})


def one_line(text):
    return " ".join(text.replace(r"\allowbreak ", "").replace("\\allowbreak\n", "").split())


def dense(inputs, outputs):
    weights = [[i, j, f"{i + j + 1}/7"] for i in range(outputs) for j in range(inputs)]
    layer = {"weights": weights, "bias": ["0"] * outputs}
    return {"format": "exact-relu-network/1", "inputs": inputs, "layers": [layer]}


@cache
def awkward():
    long, count = f"{7**200 + 2}/{11**190}", len(ODD_NAMES)
    named = {"network": dense(count, 2), "names": ODD_NAMES, "domain": [["0", "1"]] * count}
    image = [[f"{i}/1000", "1"] for i in range(100)]
    radius = {"point": ["1/2"] * 100, "class_index": 0, "lower": "1/9", "nearest": ["1/3"] * 100}
    unsafe = [{"box": image, "any_of": [[{"value": [["1", [f"y{k}"]]]}] for k in range(30)]}]
    large = {"network": dense(100, 30)}
    return {
        "names": changed("sup_error-relative", **named, target="+".join(ODD_NAMES) + "; Pi*pi/E"),
        "formula": changed("sup_error", target="+".join(["sqrt(x)/(1+2^(x+1/3))"] * 20)),
        "quotient": changed("lp_error", target="2^({0})/sqrt({0})".format("+".join("x" * 40))),
        "jumps": changed("lp_error", target="2*where(x < 1/2, x, 1) + heaviside(x, 1/3)*mod(x, 3)"),
        "pieces": changed(
            "lp_error", target="piecewise((x, 0 < x <= 1), (1, ((x<2) | (x>3)) & (x>1)))"
        ),
        "long piece": changed("lp_error", target=f"where(x < 1/2, {'+'.join('x' * 40)}, 1)"),
        "number": changed("sup_error_exceeds", counterexample=[long], bound=long, lower="1e9"),
        "value": changed("range-line", lower=long, upper=f"{7**900}/{11**800}"),
        "table": changed("lookup", length="1e30", table=[[str(n), "1"] for n in range(1, 99)]),
        "points": changed("values", points=[["1", "2"]] * 99, values=[["1"]] * 99),
        "radius": changed("robust", **large, clip=image, radii=[radius]),
        "radii": changed("robust_broken", **large, radii=[radius] * 20),
        "unsafe": changed("property", **large, unsafe=unsafe),
        "violated": changed(
            "property_violated", **large, unsafe=unsafe, counterexample=["1"] * 100
        ),
        "eps": changed("entropy", eps="3*10^-(10^100)", weights="1, 0.9, 1/(1 + t^2)"),
    }


@pytest.mark.parametrize("kind", CLAIMS)
def test_every_kind_has_a_theorem(kind):
    assert callable(THEOREMS[kind])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_all_theorems_compile_and_fit_the_page(tmp_path):
    first, *others = [*map(claim_of, GALLERY.values()), *awkward().values()]
    end = r"\end{document}"
    text = document(first).replace(end, "".join(map(theorem, others)) + end)
    (tmp_path / "all.tex").write_text(text, encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "all.tex"]
    outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert outcome.returncode == 0, outcome.stdout[-2000:]
    log = (tmp_path / "all.log").read_text(encoding="latin-1")
    assert not re.findall("(?:Overfull|Missing character|LaTeX .*Warning).*", log)


def numbers_in(claim):
    """Each number outside the networks: its field, its place, and another value for it."""
    for path, value in places(claim):
        field = ".".join([claim["kind"], *(key for key in path if isinstance(key, str))])
        place = ".".join(map(str, ["claim", *path]))
        if not re.match(r"network|against|original", path[0]):
            if type(value) is int:
                yield field, place, value + 1
            elif isinstance(value, str) and RATIO.fullmatch(value):
                yield field, place, str(xr.rational(value) + 1)


def test_every_number_of_a_claim_changes_its_theorem():
    """So a field that is added to a claim cannot be forgotten here."""
    is_read = {}
    for certificate in GALLERY.values():
        original = theorem(claim_of(certificate))
        for field, place, other in numbers_in(certificate["claim"]):
            if not is_read.get(field):
                is_read[field] = True
                # A number that makes no sense there was read too.
                with suppress(ValueError, LookupError, StopIteration, xr.InvalidCertificate):
                    text = theorem(claim_of(with_value(certificate, place, other)))
                    is_read[field] = text != original
    # The first is a limit that is not passed. The second must be 0 if there are several outputs.
    ignored = {field for field in is_read if not is_read[field]}
    assert len(is_read) > 150 and ignored == {
        "size_exceeded.limits.depth",
        "robust_broken.threshold",
    }


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("contract", r"\mathcal{B}_{0}^{\circ 3}"),
        ("contract", r"with $-1 \le x \le 1$, \[ 0 \le \mathcal{N}(x) - x^{2} \le \tfrac{1}{256}."),
        ("contract-digit", r"\mathcal{N}_{0}(x_{0}, x_{1}) = \operatorname{frac}(3 x_{0})"),
        (
            "bit_extraction",
            r"\sum_{i = 4}^{5} b_{i} 2^{3 - i}, \; \sum_{i = 1}^{3} b_{i} 2^{3 - i}",
        ),
        ("family_bits", r"Take any integer $n \ge 1$"),
        ("family_broken", "Let $n = 3$"),
        ("family_contract", r"_{\mathit{step} = n - 1} \circ \dots \circ"),
        ("family_error", r"\lvert \mathcal{N}(x) - x^{2}\rvert = 4^{-n - 1}"),
        ("lipschitz", r"\lVert \mathbf{p} - \mathbf{q}\rVert_{2}"),
        ("lp_error_exceeds", r"\rvert^{3} \, \mathrm{d}x\Bigr)^{1/3} \ge 0.5120528 > \tfrac{1}{3}"),
        ("monotone_broken", r"\mathcal{N}_{1}(\mathbf{p}) < \mathcal{N}_{1}(\mathbf{q})"),
        ("property", r"\mathcal{N}_{1}(x_{0}, x_{1}) > 1"),
        ("range-runs", r"every run $\widetilde{\mathcal{N}}$, nothing overflows"),
        ("range-runs", "in float16"),
        ("rounding_exceeds", r"for some run $\widetilde{\mathcal{N}}$"),
        ("sup_error-curved", r"\{(x, y) \in [0, 1]^{2} : x + y \le 1\}"),
        ("sup_error-relative", r"\rvert}{\lvert 1 + x\rvert}"),
        ("unbounded_range", r"[0, \infty) \times \mathbb{R} : x_{0} - x_{1} \le 3"),
        ("range-where", r"x_{0} - 2 x_{1} \ge 2"),
        ("system_error-state", r"h[t] = \frac{h[t - 1]}{2} + \frac{u[t]^{2}}{2}"),
    ],
)
def test_a_theorem_says(name, wanted):
    assert wanted in one_line(theorem(claim_of(GALLERY[name])))


def test_an_unsafe_inequality_keeps_its_direction():
    value = [["1/2", []], ["-1", ["y0"]], ["2", ["x1"]]]
    unsafe = [{"box": [["0", "1"]] * 2, "any_of": [[{"value": value, "strict": True}]]}]
    text = one_line(theorem(changed("property", unsafe=unsafe)))
    assert r"there is no" in text and r"(x_{0}, x_{1}) < 2 x_{1} + \tfrac{1}{2}" in text


def test_a_number_that_is_a_sum_is_bracketed_as_a_factor():
    text = one_line(theorem(changed("lipschitz_exceeded", bound=str(2**60 - 1))))
    assert r"> (2^{60} - 1) \lVert" in text


def test_the_first_piece_that_applies_is_taken():
    rows = re.search(r"begin\{cases\} (.*) \\end\{cases", one_line(theorem(awkward()["pieces"])))[1]
    assert rows.split(r" \\ ") == [
        r"x & \text{if } 0 < x \text{ and } x \le 1",
        r"1 & \text{else if } (x < 2 \text{ or } x > 3) \text{ and } x > 1",
        r"\text{undefined} & \text{otherwise}",
    ]


def test_a_convention_is_stated_where_it_is_needed():
    assert r"0 \ln 0 = 0" in one_line(theorem(changed("sup_error", target="x*log(x)")))
    assert "Here" not in theorem(changed("sup_error", target="log(1 + x)"))


def test_different_names_get_different_symbols():
    text = one_line(theorem(awkward()["names"]))
    symbols = re.search(r"Write \$\\mathbf\{x\} = \((.*?)\)\$", text)[1].split(r",\; ")
    assert len(set(symbols)) == len(ODD_NAMES) and symbols[0] == r"\rho"
    assert r"$\mathsf{v}_{1}$ stands for ``[U+0441][U+043A]" in text
    assert r"\frac{\pi \varpi}{\mathrm{e}}" in text and r"\max_{\bar{k}}" in text


def test_only_what_is_left_out_is_named_by_the_fingerprint():
    for name in ("table", "points", "radius", "radii", "unsafe", "violated"):
        assert fingerprint(claim := awkward()[name]) in one_line(theorem(claim))
    assert "fingerprint" not in theorem(awkward()["number"])
    assert str(7**200 + 2) in one_line(theorem(awkward()["number"]))


def test_a_kind_that_does_not_speak_of_runs_is_refused_for_them():
    claim = changed("lp_error", network=GALLERY["sup_error-perturb"]["claim"]["network"])
    with pytest.raises(xr.InputError, match="lp_error about runs"):
        theorem(claim)


def test_the_command_and_the_methods_write_one_theorem(certify):
    result = xr.prove_range(TENT, domain=(0, 1))
    result.save("range.json")
    result.export("api.tex")
    outcome = certify("export", "range.json", "-o", "command.TeX")
    assert outcome.status == 0 and "export: command.TeX" in outcome.out
    assert result.latex() in Path("api.tex").read_text() == Path("command.TeX").read_text()
    assert certify("export", FORMAT1 / "sup_error_exceeds.json", "-o", "api.tex").status == 1
    assert "at the point" in one_line(Path("api.tex").read_text())


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("true.json -o claim.pdf", 2, "in .tex or .lean"),
        ("true.json -o claim.tex --native-decide", 2, "for a .lean file"),
        ("true.tex -o true.tex", 2, "would be overwritten"),
        ("true.json -o paper.tex", 2, "would be overwritten"),
        ("false.json -o claim.tex", 4, "invalid certificate"),
    ],
)
def test_a_refusal_changes_no_file(certify, arguments, status, cause):
    true = GALLERY["range"]
    files = {"true.json": true, "true.tex": true, "paper.tex": "\\documentclass{article}"}
    files["false.json"] = with_value(true, "claim.upper", "1/2")
    for name, content in files.items():
        Path(name).write_text(json.dumps(content))
    outcome = certify("export", *arguments.split())
    assert outcome.status == status and cause in outcome.err and outcome.err.count("\n") == 1
    assert {path.name: json.loads(path.read_text()) for path in Path().iterdir()} == files


def test_an_undecided_result_has_no_theorem(tmp_path):
    result = xr.Result("undecided", "range", "the time ran out")
    for call in (result.latex, lambda: result.export(tmp_path / "claim.tex")):
        with pytest.raises(xr.InputError, match="undecided"):
            call()
    assert not any(tmp_path.iterdir())
