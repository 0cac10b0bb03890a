"""Exports of ranges, properties, values and differences, with Lean itself as their judge."""

import random
import re
from fractions import Fraction

import numpy as np
import pytest
from graphs import random_graph
from lean import STANDARD_AXIOMS, assert_accepted, axioms_of, run_lean
from small_networks import gaussian_network, integer_arrays
from support import ROOT, reference_outputs

import exact_relu as xr
from exact_relu.export.lean import lean_text
from exact_relu.export.lean.frame import comment
from exact_relu.kernel.errors import InputError

CHECKER, PROOF = "/-! ## The checker", "/-! ## The proof"
SMALL = gaussian_network([2, 4, 4, 1])
POINTS = [("1/3", "-2/7"), ("-5", "4"), ("0", "0"), ("9/10", "1")]


def gallery(name):
    return xr.check(ROOT / "certificates" / f"{name}.json")


def exported(result):
    return lean_text(result, False)


def opening_of(text):
    return text[: text.index(CHECKER)]


def changed(text, pattern, new):
    altered, count = re.subn(pattern, new, text, count=1)
    assert count and altered != text
    return altered


def in_one_run(texts):
    """Lean's messages on the files, each in a namespace. They share the prelude, which is slow."""
    some = next(iter(texts.values()))
    whole = some[: some.index("def layer0")] + some[some.index(CHECKER) : some.index(PROOF)]
    for name, text in texts.items():
        own = opening_of(text)[text.index("def layer0") :] + text[text.index(PROOF) :]
        whole += f"namespace {name}\n{own}\nend {name}\n"
    return run_lean(whole)[1]


def is_accepted(messages, name):
    """Lean puts `sorryAx` in place of any step that it refuses."""
    [axioms] = re.findall(rf"'{name}.claim' depends on axioms: \[(.*?)\]", messages, re.DOTALL)
    return set(axioms.replace(",", " ").split()) <= STANDARD_AXIOMS


def rearranged(arrays):
    """The same function, with the first layer's neurons reversed and scaled."""
    (first, bias), (second, rest), *others = [tuple(map(np.array, own)) for own in arrays]
    scales = np.array([Fraction(2 + index, 3) for index in range(len(bias))])
    scaled = first[::-1] * scales[:, None], bias[::-1] * scales
    return xr.Network.from_arrays([scaled, (second[:, ::-1] / scales, rest), *others])


def true_claims():
    arrays = integer_arrays([2, 4, 3, 2], random.Random(1), 3)
    whole = xr.Network.from_arrays(arrays)
    names = ["values", "value_missed", "range-where", "property", "property_violated"]
    return {name.replace("-", "_"): gallery(name) for name in names} | {
        "small": xr.prove_range(SMALL, (-1, 1)),
        "named": xr.prove_range(whole, "sorry=0:1,network=-1/3:2", where="sorry/3 <= network"),
        "graph": xr.prove_range(xr.Network(random_graph(2, depth=1)), (0, 1)),
        "table": xr.prove_values(SMALL, [[0, 1, 5], [1, "1/3", -2]], tol=100),
        "equal": xr.prove_error(whole, against=rearranged(arrays), domain=(-1, 1), bound=0),
        "unequal": xr.prove_error(SMALL, against=whole.output(0), domain=(0, 1), bound="1/100"),
    }


@pytest.fixture(scope="module")
def messages():
    texts = {name: exported(result) for name, result in true_claims().items()}
    small, upper = texts["small"], xr.prove_range(SMALL, (-1, 1)).upper
    lower = f"{upper.numerator - 1}"
    texts |= {
        "weight": changed(small, r"(def layer2 .*\n.*\n.*\n.*?\[)-?\d+", r"\g<1>1"),
        "bound": small.replace(str(upper.numerator), lower),
        "stated_bound": small.replace(str(upper.numerator), lower, 1),
        "multiplier": changed(small, r"(\.sum \[\(\d+, )\d+", r"\g<1>0"),
        "missing_failure": changed(texts["value_missed"], r"\.sum \[\(0, 1\)\], ", ""),
        "domain": changed(small, r"x0 ≤ 1 →", "x0 ≤ 2 →"),
    }
    texts["small"] += "".join(
        f'#eval IO.println s!"value {{network (K := Rat) [{x}, {y}] 0}}"\n' for x, y in POINTS
    )
    return in_one_run(texts)


@pytest.mark.parametrize(
    "name",
    [
        "values",
        "value_missed",
        "range_where",
        "property",
        "property_violated",
        "small",
        "named",
        "graph",
        "table",
        "equal",
        "unequal",
    ],
)
@pytest.mark.slow
def test_lean_accepts_a_true_claim(messages, name):
    assert is_accepted(messages, name), messages


@pytest.mark.parametrize(
    "name", ["weight", "bound", "stated_bound", "multiplier", "missing_failure", "domain"]
)
@pytest.mark.slow
def test_lean_rejects_an_altered_file(messages, name):
    assert not is_accepted(messages, name)
    assert "unexpected" not in messages


@pytest.mark.slow
def test_the_network_in_lean_has_our_values(messages):
    found = [[Fraction(value)] for value in re.findall(r"^value (.*)", messages, re.MULTILINE)]
    assert found == [reference_outputs(SMALL, point) for point in POINTS]


def test_the_file_opens_with_the_claim_and_ends_with_its_axioms():
    x, y = xr.inputs(2)
    network = xr.Network.of([x, y], [xr.relu(x + y) - x / 3])
    text = exported(xr.prove_range(network, "a=-1:1,speed=0:1", where="a + speed <= 3/2"))
    assert " ".join(opening_of(text).split("def Claim : Prop :=")[1].split()) == (
        "(∀ a «speed» : K, -1 ≤ a ∧ a ≤ 1 → 0 ≤ «speed» ∧ «speed» ≤ 1 → "
        "let output := network [a, «speed»]; a + «speed» ≤ 3/2 → "
        "0 ≤ output 0 ∧ output 0 ≤ 4/3) ∧ "
        "(let a : K := 0; let «speed» : K := 0; let output := network [a, «speed»]; "
        "-1 ≤ a ∧ a ≤ 1 ∧ 0 ≤ «speed» ∧ «speed» ≤ 1 ∧ a + «speed» ≤ 3/2 ∧ output 0 = 0) ∧ "
        "(let a : K := 1/2; let «speed» : K := 1; let output := network [a, «speed»]; "
        "-1 ≤ a ∧ a ≤ 1 ∧ 0 ≤ «speed» ∧ «speed» ≤ 1 ∧ a + «speed» ≤ 3/2 ∧ output 0 = 4/3)"
    )
    assert text.endswith("#print axioms claim\n")
    assert not re.search(r"\b(import|sorry|axiom|native_decide)\b", text)


def test_no_text_can_leave_a_comment():
    lines = comment("a -/ b\n#exit\r#exit\u2028#exit " + "long " * 40).splitlines()
    assert len(lines) > 1 and all(line.startswith("-- ") for line in lines)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("range-runs", "range about runs"),
        ("values-exact_runs", "values about runs"),
        ("property-logits", "property about curves"),
        ("sup_error", "not a piecewise polynomial"),
        ("lipschitz", "kind lipschitz has"),
    ],
)
def test_other_claims_are_refused_by_name(certify, tmp_path, name, cause):
    outcome = certify("export", ROOT / "certificates" / f"{name}.json", "-o", "proof.lean")
    assert outcome.status == 2 and cause in outcome.err
    assert not list(tmp_path.iterdir())


def test_a_large_proof_needs_native_decide_and_says_so():
    result = xr.prove_range(gaussian_network([8, 90, 90, 1]), (0, 1), within=(-99, 99))
    with pytest.raises(InputError, match=r"too large for Lean's kernel.*--native-decide"):
        exported(result)
    assert "uses native_decide" in opening_of(lean_text(result, True))


def test_a_proof_with_too_many_cases_is_refused(monkeypatch):
    monkeypatch.setattr("exact_relu.export.lean.witness.MOST_CASES", 3)
    with pytest.raises(InputError, match="too large for Lean: "):
        lean_text(xr.prove_range(SMALL, (-1, 1)), True)


@pytest.mark.slow
def test_the_kernel_accepts_a_range_of_24_neurons(certify, tmp_path):
    random = np.random.default_rng(3)
    sizes = (12, 2), (12, 12), (1, 12)
    arrays = [(random.normal(size=size), random.normal(size=size[0]) / 3) for size in sizes]
    network = xr.Network.from_arrays([[own.astype("float32") for own in pair] for pair in arrays])
    xr.prove_range(network, (-1, 1)).save("range.json")
    assert certify("export", "range.json", "-o", "range.lean").status == 0
    assert_accepted((tmp_path / "range.lean").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_a_long_table_is_stated_in_groups_of_rows():
    rows = [[k, 1, *SMALL([k, 1])] for k in range(40)]
    text = exported(xr.prove_values(SMALL, rows))
    assert opening_of(text).count("let output") == 40 and "Claim_2 K" in opening_of(text)
    assert_accepted(text)


@pytest.mark.slow
def test_native_decide_adds_only_its_own_axioms():
    added = axioms_of(lean_text(gallery("range-graph"), True)) - STANDARD_AXIOMS
    assert added and all("native_decide" in name for name in added)


@pytest.mark.slow
def test_lean_accepts_what_other_rules_proved():
    names = "values-graph range range-line range-many_inputs sup_error-against sup_error-twins"
    texts = {name.replace("-", "_"): exported(gallery(name)) for name in names.split()}
    messages = in_one_run(texts)
    assert "error:" not in messages and all(is_accepted(messages, name) for name in texts)


@pytest.mark.slow
def test_lean_accepts_the_ranges_of_networks_that_are_full_of_ties():
    texts = {}
    for seed in range(24):
        chance = random.Random(seed)
        shape = [chance.randint(1, 4), chance.randint(2, 5), chance.randint(2, 5), 1 + seed % 2]
        network = xr.Network.from_arrays(integer_arrays(shape, chance, 1 + seed % 3))
        box = [chance.choice([(-1, 1), (-1, 1), (0, "1/3"), (1, 1)]) for _ in range(shape[0])]
        texts[f"seed{seed}"] = exported(xr.prove_range(network, box))
    messages = in_one_run(texts)
    assert "error:" not in messages and all(is_accepted(messages, name) for name in texts)


def test_a_folded_network_is_exported_by_invariants_or_refused():
    [x] = xr.inputs(1)
    tents = xr.repeat(xr.Network.of([x], [2 * xr.relu(x) - 4 * xr.relu(x - "1/2")]), 100)
    assert "iterate 100" in opening_of(exported(xr.prove_range(tents, (0, 1))))
    with pytest.raises(InputError, match="the rule fold"):
        exported(xr.prove_range(tents, (0, 1), within=(0, 2)))
