"""Regenerate certificates/: small certificates with every kind of claim and every rule."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from msgspec.structs import replace

import exact_relu as xr
from exact_relu.entropy.packings import Packing
from exact_relu.formats.heads import argmax, softmax
from exact_relu.formats.trace import Trace
from exact_relu.formats.windows import Slide, convolve, max_pool
from exact_relu.kernel.error.folded_integral import FoldedIntegral
from exact_relu.kernel.error.lp_error import LpWitness
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.inequality import Inequality, InequalityBroken
from exact_relu.kernel.judgement import Proof, ProofWitness
from exact_relu.kernel.linear.fold import Fold
from exact_relu.kernel.linear.folding import Stretch
from exact_relu.kernel.linear.piece_count import PieceWitness
from exact_relu.kernel.polynomial import variable
from exact_relu.network.domain import as_domain
from exact_relu.result import verified
from exact_relu.search.error.lp_error import lp_result

FOLDER = Path(__file__).parents[1] / "certificates"

x, y = xr.inputs(2)
[t] = xr.inputs(1)
relu = xr.relu
ARCH = xr.Network.of([t], [3 * t - relu(3 * t - 1) - relu(3 * t - 2)])
HILL = xr.Network.of([x, y], [relu(1 - abs(x - y / 2) - relu(y)) + relu(x + y - 1) / 3])
PAIR = xr.Network.of([x, y], [abs(x) - y / 4, relu(x + y) / 2])
SLOPE = xr.Network.of([x, y], [relu(x / 3 + y - "1/2") * 3 + relu(x - y) / 7])
# With eight inputs, the provers use linear bounds in place of a walk over the cells.
xs = xr.inputs(8)
FOLDS = xr.Network.of(xs, [relu(sum(xs) - 1) - relu(sum(xs) - 2) + relu(xs[0] - xs[7]) / 2])
RAMPS = xr.Network.of(xs, [xs[0] - relu(xs[0] - "1/2") / 3 + relu(sum(xs[1:]))])
vs = xr.inputs(6)
WAVES = xr.Network.of(vs, [sum((-1) ** i * relu(vs[i] / 3 - vs[i + 1] + i / 8) for i in range(5))])
CUBE = [(0, 1)] * 8
SQUARE = [(-1, 1), (-1, 1)]
LOW = " + ".join(f"x{i}" for i in range(8)) + " <= 1"
TABLE = [3, 0, -1, 0, 0, 2, 1]
POINTS = [(0, 0, 1), ("1/2", 1, "1/4"), (-1, "-1/3", 0)]

SPEC = """
(declare-const X_0 Real) (declare-const X_1 Real)
(declare-const Y_0 Real) (declare-const Y_1 Real)
(assert (<= -1 X_0 1)) (assert (<= -1 X_1 1))
(assert (or (> Y_1 1) (and (>= Y_0 {}) (>= Y_1 0.25))))
"""


def model():
    """A graph with every kind of node."""
    trace = Trace([(1, 1, 2)], "float32")
    [image], kernel = trace.inputs, np.float32([[[0.5, -1.25]]])
    edges = convolve(trace, trace.divide(image, 3), kernel, [Slide(2, 2, before=1)], 1)
    pooled = max_pool(trace, trace.add(edges, np.float16(0.25)), [Slide(2, 2)])
    return trace.network([trace.add(pooled, trace.matmul(image, np.int8([[1], [-2]])))])


def classifier():
    """Its outputs are a label and three probabilities."""
    trace = Trace([(2,)], "float32")
    logits = trace.matmul(trace.relu(trace.inputs[0]), np.float32([[1, -1, 2], [-1, 1, 0.5]]))
    shares = softmax(trace, trace.add(logits, np.float32([2, 0, -1])), 0)
    return trace.network([argmax(trace, shares, 0), shares])


def property_of(network, spec):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "unsafe.vnnlib")).write_text(spec, encoding="utf-8")
        return xr.prove_property(network, path)


def l2_from(sup, proof, **bound):
    """The L_2 claim about a `sup_error` result's network, target and domain."""
    claim = sup.certificate.claim
    about = sup.network, Formula(claim.target), as_domain(claim.domain)
    return lp_result(*about, xr.rational(2), proof, **bound)


def l2_by_shares(sup, share):
    """The builders bound an integral copy by copy only for networks too large for the gallery."""
    *steps, median = sup.certificate.witness.proof.steps
    copies = tuple(replace(copy, share=share) for copy in median.copies)
    proof = Proof([*steps, replace(median, copies=copies)])
    return l2_from(sup, proof, integral=share * len(copies))


def constructions():
    yield "bit_extraction", xr.extract_bits(5, 3)
    yield "bit_extraction-runs", xr.extract_bits(5, 3, arithmetic="bfloat16")
    yield "contract", xr.gadgets.prove(xr.gadgets.square(3))
    flat = xr.Network.from_layers(xr.gadgets.square(5, signed=False).layers)
    near = [xr.between(0, variable("y", 0) - variable("x", 0) ** 2, "4^-6")]
    yield "contract-regroup", xr.prove_contract(flat, lambda x: [xr.between(0, x, 1)], near)
    yield "contract-digit", xr.gadgets.prove(xr.gadgets.read_digit(3, "1/16"))
    yield (
        "contract_broken",
        xr.prove_contract(
            ARCH, lambda t: [xr.between(0, t, 1)], lambda t, v: [xr.between(0, v - t * t, "1/2")]
        ),
    )
    yield "lookup", (lookup := xr.lookup(TABLE))
    yield "lookup-runs", xr.lookup(TABLE, arithmetic="float16")
    yield "lookup_broken", xr.prove_lookup(lookup.network, [*TABLE[:-1], 2])
    yield "order", xr.gadgets.prove(xr.gadgets.sorter(3))
    clipped = xr.Network.of([x, y], [relu(x) + relu(y - x)])
    yield "order_broken", xr.prove_order(clipped, ranks=1)
    deep = xr.parallel(xr.repeat(ARCH, 3), HILL)
    yield "size", xr.prove_size(deep, depth=deep.depth, width=deep.width, nonzeros=deep.nonzeros)
    yield "size_exceeded", xr.prove_size(deep, depth=deep.depth, width=deep.width - 1)


def families():
    n, square = xr.parameter("n"), xr.gadgets.square
    yield "family_bits", xr.extract_bits(n)
    halves = xr.repeat(
        lambda k: xr.Network.of([t], [t + 2**-k]),
        n,
        invariant=lambda k, t: [xr.conserved(t + 2 * 2**-k)],
    )
    yield "family_contract", xr.prove_range(halves, (0, 1), within=(1, 3 - 2 * 2**-n))
    yield "family_error", xr.prove_error(square(n, signed=False), "x^2", domain=(0, 1))
    yield "family_size", xr.prove_size(xr.parallel(xr.repeat(ARCH, 2 * n), HILL))
    bound = 4**-n * (5 - n) / 12
    yield (
        "family_broken",
        xr.prove_error(square(n, signed=False), "x^2", domain=(0, 1), bound=bound),
    )


def foldings():
    """The provers fold only networks that are too large for a judge, so the hints are given."""
    tooth, total = t, t
    for step in 1, 2:
        tooth = 2 * relu(tooth) - 4 * relu(tooth - "1/2")
        total = relu(total) - tooth / 4**step
    square = xr.Network.of([t], [total])
    # The first tooth is neuron 0 of layer 1, and is never negative.
    stretches = tuple(Stretch(xr.rational(end), ((1, 0, 1),)) for end in ("1/3", 1))
    claim = xr.prove_pieces(square, (0, 1)).certificate.claim
    yield "pieces-folded", verified(claim, PieceWitness(stretches))
    claim = xr.prove_range(square, (0, 1)).certificate.claim
    yield "range-folded", verified(claim, ProofWitness(Proof([Fold(stretches)])))
    listed = xr.prove_lipschitz(square, (0, 1)).certificate
    yield "lipschitz-folded", verified(listed.claim, replace(listed.witness, stretches=stretches))
    claim = xr.prove_error(square, "x^2", domain=(0, 1), norm=1).certificate.claim
    yield "lp_error-folded", verified(claim, LpWitness(folded=FoldedIntegral(stretches, 64)))


def unbounded():
    most = xr.Network.of([x, y], [x + relu(relu(y - x + 1) - 1)])
    yield "order-counting", xr.prove_order(most)
    clip = xr.Network.of([t], [1 - relu(1 - t) + relu(-t) / 2])
    other = xr.Network.of([t], [t / 2 + relu(t) / 2 - relu(t - 1) + relu(t - 5) - relu(t - 6)])
    yield "unbounded_error", xr.prove_error(clip, against=other, domain="R")
    yield "unbounded_error-formula", xr.prove_error(clip, "1 - relu(1 - x)", domain="-1:inf")
    yield "infinite_error", xr.prove_error(clip, "1 - relu(1 - x) - relu(x)", domain="0:inf")
    yield "unbounded_property", xr.prove_range(PAIR, "[-1, inf) x [0, 1]", within="-1/4:inf")
    yield "unbounded_pieces", xr.prove_pieces(other, "R")
    ridge = xr.Network.of([x, y], [x + y - relu(x - 2) - relu(y)])
    yield "unbounded_range", xr.prove_range(ridge, "[0, inf) x R", where="x - y <= 3")
    bent = xr.Network.of([x, y], [x + abs(y) - 3 * relu(-x) - 2 * relu(x - 9)])
    yield "unbounded_lipschitz", xr.prove_lipschitz(bent, "[0, 4] x R", norm=2)
    yield "unbounded_monotone", xr.prove_monotone(bent, "(-inf, 9] x R", increasing=0)


def analyses():
    yield "values", xr.prove_values(HILL, POINTS, tol="1/4")
    yield "values-graph", xr.prove_values(model(), POINTS, tol=3)
    yield "values-runs", xr.prove_values(HILL, POINTS, tol="1/3", arithmetic="float16")
    yield "values-exact_runs", xr.prove_values(PAIR, [(1, 2, "1/2", "3/2")], arithmetic="float16")
    yield "value_missed-runs", xr.prove_values(HILL, POINTS, tol="1/8", arithmetic="float16")
    yield "value_missed", xr.prove_values(HILL, POINTS, tol="1/8")
    yield "regions", xr.prove_regions(HILL, SQUARE)
    least = xr.Network.of([x, y], [relu(x) - relu(relu(x) - relu(y))])
    yield "maximal_regions", xr.prove_regions(least, SQUARE, maximal=True)
    yield "pieces", xr.prove_pieces(ARCH, (0, 1))
    yield from foldings()
    yield "range", xr.prove_range(HILL, SQUARE)
    yield "range-graph", xr.prove_range(model(), SQUARE)
    yield "range-line", xr.prove_range(ARCH, (0, 1))
    yield "range-many_inputs", xr.prove_range(FOLDS, CUBE)
    yield "lipschitz", xr.prove_lipschitz(HILL, SQUARE, norm=2)
    yield "lipschitz-many_inputs", xr.prove_lipschitz(FOLDS, CUBE)
    yield "lipschitz_exceeded", xr.prove_lipschitz(PAIR, SQUARE, bound="6/5")
    yield "property-logits", xr.prove_range(classifier().output(0), SQUARE, within=(0, 0))
    yield "lipschitz-where", xr.prove_lipschitz(FOLDS, CUBE, where=LOW)
    yield "monotone", xr.prove_monotone(FOLDS, CUBE, increasing=[1, 2], decreasing=7, where=LOW)
    yield "monotone-cells", xr.prove_monotone(ARCH, "t=0:2/3", increasing="t")
    yield "monotone_broken", xr.prove_monotone(PAIR, "x=-1:1,y=-1:1", decreasing="y")
    yield "property", property_of(PAIR, SPEC.format("1.13"))
    yield "property_violated", property_of(PAIR, SPEC.format("1.12"))
    yield "robust", xr.prove_robust(PAIR, [("3/4", 0), (0, "1/2")], clip=(-1, 1))
    yield "robust-threshold", xr.prove_robust(HILL, [(0, 0)], radius="1/6", threshold="1/2")
    yield "robust_broken", xr.prove_robust(PAIR, [("3/4", 0), (0, "1/2")], radius="1/4")
    yield "quantized", xr.quantize(PAIR, m=1, eps="1/4")
    yield "not_quantized", xr.quantize(HILL, m=2, eps="1/4")
    yield "rounded", xr.quantize(HILL, to="float16")


def errors():
    error, wave, close = xr.prove_error, "sin(pi*x)", {"rtol": "1/1000"}
    yield "sup_error", error(ARCH, wave, domain=(0, 1), **close)
    yield "sup_error-polynomial", error(ARCH, "4*x*(1 - x)", domain=(0, 1))
    yield "sup_error-cubic", error(ARCH, "3*x - 3*x^3", domain=(0, "1/3"), bound="1/9")
    yield "sup_error-surface", error(HILL, "exp(-x^2 - y^2)", domain=SQUARE, rtol="1/10")
    yield "sup_error-kinked", error(PAIR.output(1), "abs(x - y)*x/2", domain=SQUARE, rtol="1/10")
    yield "sup_error-union", error(ARCH, {(0, "1/4"): "2*x", ("1/2", 1): "1 - x/2"})
    rounded = xr.quantize(HILL, to="fixed:3").network
    yield "sup_error-against", error(rounded, against=HILL, domain=SQUARE)
    moved = xr.quantize(WAVES, to="fixed:3").network
    yield "sup_error-twins", error(moved, against=WAVES, domain=[(0, 1)] * 6, rtol="1/4")
    yield "sup_error-unfold", error(xr.gadgets.square(3), "x^2", domain=(-1, 1), bound="1/64")
    cosine = error(xr.gadgets.square(4), "2*(1 - cos(x))", domain=(0, 1), bound="1/12")
    yield "sup_error-compare", cosine
    total = " + ".join(f"x{i}" for i in range(1, 8))
    yield "sup_error-subtract", error(RAMPS, f"max(x0, 1/8) + {total}", domain=CUBE)
    yield "sup_error-sandwich", error(RAMPS, f"sin(x0) + {total}", domain=CUBE, bound="1/25")
    yield "sup_error_exceeds", error(ARCH, wave, domain=(0, 1), bound="1/8")
    yield "lp_error", error(ARCH, wave, domain=(0, 1), norm=2, **close)
    flat = error(ARCH, "sin(x)/4 - 3*x", domain=(1, 3), **close)
    yield (
        "lp_error-level",
        l2_from(flat, flat.certificate.witness.proof, level=xr.rational(flat.upper)),
    )
    yield "lp_error-against", error(rounded, against=HILL, domain=SQUARE, norm=1)
    yield "lp_error-singular", error(ARCH, "log(x) + floor(3*x)", domain=(0, 1), norm=1, rtol="1/4")
    yield "lp_error_exceeds", error(ARCH, "x", domain=(0, 1), norm=3, bound="1/3")


def runs():
    half, unit = {"arithmetic": "float16"}, [(0, 1), (0, 1)]
    yield "rounding", xr.prove_rounding(SLOPE, unit, **half)
    yield "rounding_exceeds", xr.prove_rounding(SLOPE, unit, bound="1e-5", **half)
    yield "overflow", xr.prove_range(xr.Network.of([t], [300 * relu(300 * t)]), (0, 1), **half)
    yield "range-runs", xr.prove_range(SLOPE, unit, **half)
    yield "range-where", xr.prove_range(HILL, SQUARE, where="x - 2*y >= 2")
    yield "sup_error-perturb", xr.prove_error(ARCH, "sin(pi*x)", domain=(0, 1), **half)
    loosely = {"domain": unit, "rtol": "1/4"}
    yield "sup_error-curved", xr.prove_error(SLOPE, "4*x*exp(y)", where="x + y <= 1", **loosely)
    yield "sup_error-relative", xr.prove_error(SLOPE, "1 + x", relative=True, **loosely)


def approximations():
    build = xr.approximate
    yield "sup_error-simplex", build("x*y", "0:1,0:1", "1/10", method="simplex")
    yield "sup_error-circuit", build("exp(x)", "0:1", "1/30", method="polynomial")
    yield "sup_error-median", (median := build("x^2", "0:1", "1/4", method="compact", smoothness=1))
    yield "lp_error-median", l2_by_shares(median, share=xr.rational("1/32"))


def systems():
    drive = {"input": {"u": "0:1"}}
    leak = drive | {"state": {"h": "h/2 + u^2/2"}, "output": {"y": "1 + h"}}
    yield "system_error-state", xr.approximate_system(leak, "1/20", "state")
    echo = drive | {"output": {"y": "u[t]/4 + u[t]*u[t-1]/8"}, "memory": {"weights": "2^-t"}}
    yield "system_error-register", xr.approximate_system(echo, "1/10", "compact")
    decay = drive | {"filter": {"v": "4^-t"}, "output": {"y": "v/2"}}
    yield "system_error-filter", xr.approximate_system(decay, "1/20", "state")
    runs = [[(0, 0), (1, "1/2"), ("1/2", "3/8")]]
    recorded = drive | {"memory": {"weights": "4^-t"}, "traces": {"files": runs}}
    yield "system_error-traces", xr.approximate_system(recorded, "1/5", "compact")
    yield "system_error-runs", xr.approximate_system(echo, "1/10", "state", arithmetic="float32")
    yield (
        "system_error-register_runs",
        xr.approximate_system(echo, "1/10", "compact", arithmetic="float32"),
    )
    u, h = xr.inputs(2)
    kept = xr.relu(u - h / 2)
    neuron = xr.Network.of([u, h], [kept - h, kept]).recurrent(1)
    yield "range_over_time", xr.prove_range(neuron, (-1, 1))
    yield "range_over_time-runs", xr.prove_range(neuron, (-1, 1), arithmetic="float32")
    yield "range_over_time_broken", xr.prove_range(neuron, (-1, 1), within=("-1/2", None))


def theory():
    yield "entropy", xr.entropy_bounds("exp(-t)", "1/8")
    yield "class_growth", xr.entropy.prove_growth("2^-sqrt(t)/(1 + t)")
    yield "class_growth-parameters", xr.entropy.prove_growth("q*(1 + t)^-p")
    yield "history_packing", Packing("2^-t", "3/4").prove_histories()
    yield "system_packing", Packing("4^-t", "3/4").prove_systems()
    yield "hamming_ball", xr.entropy.prove_hamming_bound(12, 3)
    yield "least_depth", xr.entropy.least_depth(3, 1000, 1000)
    yield "shattering", xr.shatter(2, width=3)
    lines = [xr.Network.of([t], [sign * (2 * t - 1)]) for sign in (1, -1)]
    yield "far_signs", xr.entropy.hard_function([*lines, ARCH], 4).result
    sides = Formula("pi^e"), Formula("exp(pi)")
    yield "inequality", verified(Inequality(*sides))
    yield "inequality_broken", verified(InequalityBroken(Formula("22/7"), Formula("pi")))


def gallery():
    """Each file's name, which starts with its kind of claim, and its result."""
    for group in (
        constructions,
        families,
        unbounded,
        analyses,
        errors,
        runs,
        approximations,
        systems,
        theory,
    ):
        yield from group()


def main():
    """Write the files, once every one has been proved, and remove those that are not listed."""
    results = dict(gallery())
    if undecided := [name for name, result in results.items() if result.certificate is None]:
        sys.exit(f"undecided: {', '.join(undecided)}")
    FOLDER.mkdir(exist_ok=True)
    for name, result in results.items():
        result.save(FOLDER / f"{name}.json")
    for path in FOLDER.glob("*.json"):
        if path.stem not in results:
            path.unlink()


if __name__ == "__main__":
    main()
