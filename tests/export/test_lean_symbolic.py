"""Exports of contracts, invariants and families, with Lean itself as their judge."""

import random
import re
from fractions import Fraction

import pytest
from deep_constructions import digits, multiplier, product, shrinking_square, squaring
from lean import STANDARD_AXIOMS, assert_accepted, run_lean
from support import ROOT

import exact_relu as xr
from exact_relu.export.lean import lean_text
from exact_relu.kernel.errors import InputError

NETWORK, CHECKER, PROOF = "/-! ## The network", "/-! ## The checker", "/-! ## The proof"
HALF = Fraction(1, 2)
[x], (t, s) = xr.inputs(1), xr.inputs(2)
n, m = xr.parameter("n"), xr.parameter("m", least=0)


def gallery(name):
    return xr.check(ROOT / "certificates" / f"{name}.json")


def exported(result):
    return lean_text(result, False)


def verdicts(texts):
    """Whether Lean accepts each file, and its messages. They share one copy of the checker."""
    first = texts[0]
    shared = first[: first.index(NETWORK)] + first[first.index(CHECKER) : first.index(PROOF)]
    own = (
        f"namespace File{i}\n{text[text.index(NETWORK) : text.index(CHECKER)]}"
        f"{text[text.index(PROOF) :]}end File{i}\n"
        for i, text in enumerate(texts)
    )
    _, messages = run_lean(shared + "".join(own))
    assert "unexpected" not in messages and "warning" not in messages, messages[:4000]
    listed = re.findall(r"claim' depends on axioms: \[(.*?)\]", messages, re.DOTALL)
    return [set(re.split(r",\s*", axioms)) <= STANDARD_AXIOMS for axioms in listed], messages


def assert_all_accepted(results):
    texts = list(map(exported, results))
    for floors in True, False:
        if alike := [text for text in texts if ("usesFloors := true" in text) == floors]:
            accepted, messages = verdicts(alike)
            assert accepted == [True] * len(alike) and "error" not in messages, messages[:4000]


def changed(text, old, new, after=NETWORK):
    start = text.index(after)
    assert old in text[start:]
    return text[:start] + text[start:].replace(old, new, 1)


@pytest.mark.slow
def test_lean_accepts_bits_for_every_n_computes_our_values_and_rejects_changes():
    result = gallery("family_bits")
    text, points = exported(result), [(1, "1/2"), (4, "11/16"), (3, "5/7")]
    values = "".join(f"#eval network (K := Rat) {k} [{p}]\n" for k, p in points)
    wrong = [
        changed(text, "x 0 - 1 / 2)]", "x 0 - 1 / 3)]"),
        changed(text, "frac y1 = 0", "frac (y1 / 2) = 0"),
    ]
    accepted, messages = verdicts([text + values, *wrong])
    assert accepted == [True, False, False]
    for k, point in points:
        ours = xr.gadgets.bit_extractor(k)([point])
        assert f"\n[{', '.join(map(str, ours))}]\n" in messages.replace("(", "").replace(
            " : Rat)", ""
        )


def test_a_file_opens_with_the_network_and_the_theorem(certify, tmp_path):
    assert (
        certify("export", ROOT / "certificates" / "family_error.json", "-o", "p.lean").status == 0
    )
    text = (tmp_path / "p.lean").read_text("utf-8")
    opening = " ".join(text[: text.index(CHECKER)].split())
    assert "∀ n : Nat, 1 ≤ n → ∀ x : K, 0 ≤ x ∧ x ≤ 1 → ∃ y : K, network n [x] = [y] ∧" in opening
    assert "iterate n fun" in opening and "floor" not in opening
    assert text.endswith("#print axioms claim\n")
    assert not re.search(r"\b(import|sorry|axiom|native_decide)\b", text)


def in_names(*names):
    network = xr.Network.of([t, s], [xr.relu(s - t)])
    domain = dict(zip(names, [(0, 1), (-1, 3)], strict=True))
    return xr.prove_error(network, "relu({1} - {0}) + {0}^2".format(*names), domain=domain)


def test_the_claim_has_the_names_of_the_inputs():
    assert "∀ x1 x0 : K,\n   0 ≤ x1 ∧\n   x1 ≤ 1 ∧" in exported(in_names("x1", "x0"))


@pytest.mark.slow
def test_lean_accepts_names_that_the_file_needs_itself():
    assert_all_accepted([in_names("network", "y"), in_names("run", "fun"), in_names("K", "holds")])


@pytest.mark.slow
def test_lean_accepts_claims_on_unbounded_domains_and_rejects_a_changed_weight():
    clip = xr.Network.of([x], [xr.relu(x) - xr.relu(x - 1)])
    first, other = (xr.Network.of([t, s], [a + xr.relu(b - a)]) for a, b in [(t, s), (s, t)])
    results = (
        xr.prove_range(clip, "R"),
        xr.prove_error(clip, "min(x, 2)", domain="0:inf"),
        xr.prove_error(first, against=other, domain="R"),
    )
    texts = list(map(exported, results))
    assert (
        "∀ x0 x1 : K,\n   ∃ y0 y1 : K, network [x0, x1] = [y0, y1] ∧\n     y0 - y1 = 0" in texts[2]
    )
    wrong = changed(texts[0], "x 0 - 1)", "x 0 - 2)")
    assert verdicts([*texts, wrong])[0] == [True, True, True, False]


def test_what_is_not_covered_is_refused_by_name(certify, tmp_path):
    causes = {
        "family_size": "kind family_size",
        "bit_extraction-runs": "machine arithmetic",
        "sup_error-simplex": "proof by the rule simplex",
        "sup_error_exceeds": "not a piecewise polynomial",
    }
    for name, cause in causes.items():
        outcome = certify("export", ROOT / "certificates" / f"{name}.json", "-o", "proof.lean")
        assert outcome.status == 2 and cause in outcome.err
        assert not list(tmp_path.iterdir())


def test_a_proof_that_is_too_large_is_refused():
    xs = xr.inputs(201)
    wide = xr.Network.of(xs, [sum(xs)])
    result = xr.prove_contract(wide, lambda *xs: [], lambda *v: [xr.equal(v[-1], sum(v[:-1]))])
    with pytest.raises(InputError, match="more than 200 terms"):
        exported(result)


def test_a_power_of_an_input_that_may_not_be_whole_is_refused():
    result = xr.prove_contract(
        xr.identity(1), lambda x: [xr.between(0, x, 1)], lambda x, y: [xr.between(1, 2**y, 2)]
    )
    with pytest.raises(InputError, match="exponent is not given to be whole"):
        exported(result)


@pytest.mark.slow
def test_lean_accepts_the_tutorial_for_every_n_as_it_is_written():
    result = xr.prove_error(squaring(n), "x^2", domain=(0, 1), bound="4^-(n+1)")
    assert "exactly" in result.statement
    assert_accepted(exported(result))


@pytest.mark.slow
def test_lean_accepts_families_whose_invariants_were_found():
    wide = xr.sequence(xr.affine([[2**-m]]), squaring(n, hinted=False), xr.affine([[4**m]]))
    assert_all_accepted(
        [
            xr.prove_error(shrinking_square(n), "x^2", domain=(0, 1)),
            xr.prove_error(wide, "x^2", domain=(0, 2**m), bound=4 ** (m - n - 1)),
            multiplier(n),
        ]
    )


@pytest.mark.slow
def test_lean_rejects_a_bound_a_weight_and_a_multiplier_changed_throughout():
    """The text and the data change together, so that it is the checker that must object."""
    text = exported(xr.prove_error(squaring(2), "x^2", domain=(0, 1)))
    wrong = [
        text.replace("1 / 64", "1 / 65").replace(
            "(div (num 1) (num 64))", "(div (num 1) (num 65))"
        ),
        text.replace("4 * x 1", "5 * x 1").replace(
            "(mul (num 4) (var 1))", "(mul (num 5) (var 1))"
        ),
        changed(text, "(positive 2 1)", "(positive 3 1)", PROOF),
    ]
    accepted, messages = verdicts([text, *wrong])
    assert accepted == [True, False, False, False] and messages.count("`decide`") >= 3


@pytest.mark.slow
def test_lean_accepts_constructions_from_papers():
    results = [
        xr.prove_error(squaring(6, hinted), "x^2", domain=(0, 1)) for hinted in (True, False)
    ]
    assert_all_accepted([*results, product(3), digits(2, 30), digits(2, 6, False), digits(2, n)])


@pytest.mark.slow
def test_lean_accepts_the_gallery():
    names = "contract contract-digit contract-regroup contract_broken bit_extraction"
    names += " sup_error-unfold family_contract family_broken"
    assert_all_accepted(map(gallery, names.split()))


@pytest.mark.slow
def test_lean_accepts_a_deep_range_and_claims_that_other_rules_proved():
    teeth = xr.repeat(xr.Network.of([x], [2 * xr.relu(x) - 4 * xr.relu(x - HALF)]), 30)
    network = xr.sequence(xr.parallel(teeth, teeth), xr.Network.of([t, s], [t - 2 * s]))
    small = xr.prove_error(squaring(3, hinted=False), "x^2", domain=(0, 1))
    assert b'"symbolic"' not in small.certificate.data
    assert_all_accepted([xr.prove_range(network, (0, 1)), small])


def unit(*values):
    return [xr.between(0, value, 1) for value in values]


def whole(value, most):
    return [xr.between(0, value, most), xr.integer(value)]


@pytest.mark.slow
def test_lean_accepts_other_counts_parameters_and_powers():
    halve = xr.Network.of([x], [xr.relu(x) / 2])

    def halving(count, step=halve):
        factor = xr.rational("1/2")
        return xr.repeat(step, count, invariant=lambda x: [*unit(x), xr.conserved(x, factor)])

    def scaled(network, factor):
        return xr.prove_contract(network, unit, lambda x, y: [xr.equal(y, x * factor)])

    nested = xr.repeat(halving(m), n, invariant=unit)
    hidden = xr.Network.of([x], [xr.relu(x * n) * 3**-n + n, 2**n + 0 * x])
    results = [
        scaled(halving(2 * n - 1), 2 * 4**-n),
        scaled(halving(n + m + 2), 2 ** (-n - m - 2)),
        scaled(xr.sequence(xr.repeat(halve, 3), halving(7)), xr.rational(1) / 1024),
        xr.prove_contract(nested, unit, lambda x, y: unit(y)),
        xr.prove_contract(
            hidden, unit, lambda x, y, z: [xr.between(1, y, None), xr.integer(z / 2)]
        ),
        xr.prove_contract(
            xr.Network.of([x], [x + 1]),
            lambda x: whole(x, 5),
            lambda x, y: [xr.integer(y), xr.equal(2**y, 2 * 2**x), xr.between(2, 2**y, 64)],
        ),
        xr.prove_error(xr.gadgets.product(n), "x*y", domain=[(-1, 1)] * 2, bound="4^-(n+1)"),
        xr.prove_error(squaring(3), "x^2", domain=(0, 1), bound="1/1000"),
    ]
    assert [result.verdict for result in results] == ["proved"] * 7 + ["refuted"]
    assert_all_accepted(results)


@pytest.mark.slow
def test_lean_accepts_factors_that_are_not_positive():
    step = xr.Network.of([t, s], [1 - xr.relu(t), HALF + 0 * s])

    def invariant(t, s):
        return [*unit(t), xr.conserved(t - HALF, -1), xr.conserved(s - HALF, 0)]

    assert_all_accepted(
        xr.prove_contract(
            xr.repeat(step, count, invariant=invariant),
            lambda t, s: unit(t),
            lambda t, s, u, v: [xr.equal(u + t, 1), xr.equal(v, HALF)],
        )
        for count in (1, 101)
    )


def random_contract(seed):
    """A tight enough bound on a random polynomial in a random network's inputs and output."""
    rng = random.Random(seed)

    def affine(*values):
        return sum(rng.randint(-2, 2) * v for v in values) + Fraction(rng.randint(-2, 2), 2)

    hidden = [xr.relu(affine(t, s)) for _ in range(2)]
    network = xr.Network.of([t, s], [affine(xr.relu(affine(*hidden)), *hidden, t)])
    given = rng.choice(
        [
            lambda t, s: [xr.between(-1, t, 1), xr.between(-2, s, 1), xr.between(None, t + s, 1)],
            lambda t, s: [xr.between(-1, t, 2), xr.integer(2 * t), xr.between(0, s - t, 1)],
            lambda t, s: [xr.between(0, t, 2), xr.between(0, xr.frac(t), HALF), *unit(s)],
            lambda t, s: [xr.between(-1, t, 1), xr.equal(s, 1 - 2 * t)],
        ]
    )
    value = rng.choice(
        [
            lambda t, s, y: y - s,
            lambda t, s, y: y * t - s**2,
            lambda t, s, y: xr.floor(y) - xr.relu(s - y),
            lambda t, s, y: xr.frac(t + s) - y + t**3,
        ]
    )
    for bound in range(-4, 100):
        shows = lambda *v: [xr.between(None, value(*v), Fraction(bound, 2))]  # noqa: B023, E731
        if result := xr.prove_contract(network, given, shows):
            return result
    raise AssertionError("no bound was proved")


@pytest.mark.slow
def test_lean_accepts_random_contracts():
    assert_all_accepted(map(random_contract, range(16)))
