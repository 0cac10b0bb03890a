"""The sup error of 1,000 chords against a formula, beside Sollya's `supnorm` on the same chords.

Two jobs are timed, each with our check included. "Network" encloses the greatest error over all
the chords: Sollya gets the better of enclosing every chord at once, and of enclosing all roughly
and then only those that may be the worst. "Each chord" encloses every chord's own error.
Each of our enclosures must overlap Sollya's. With --long, larger networks are timed too.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
from itertools import pairwise

import timing

import exact_relu as xr
from exact_relu.kernel.error.covers import require_within
from exact_relu.kernel.error.patches import affine_of
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.numbers import Rational, round_down
from exact_relu.search.error.covers import search_covers

CHORDS = 1000
ROUGH_BITS = 4


def chords_of(formula):
    """(lo, hi, slope, level) for each chord. All are dyadic, so Sollya reads them exactly."""
    knots = [Rational(k * 2**30 // CHORDS, 2**30) for k in range(CHORDS + 1)]
    height, chords = round_down(enclose_at(formula, knots[:1])[0], 53), []
    for lo, hi in pairwise(knots):
        slope = round_down((enclose_at(formula, (hi,))[0] - height) / (hi - lo), 53)
        chords.append((lo, hi, slope, height - slope * lo))
        height += slope * (hi - lo)
    return chords


def network_of(chords):
    slopes = [0] + [slope for _, _, slope, _ in chords]
    hidden = [[1]] * len(chords), [-lo for lo, *_ in chords]
    return xr.Network.from_arrays(
        [hidden, ([[b - a for a, b in pairwise(slopes)]], [chords[0][3]])]
    )


def dyadic(value):
    return f"({value.numerator}b-{value.denominator.bit_length() - 1})"


def run_sollya(lines):
    """Its CPU time, and what it printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    script = "\n".join(["verbosity = 0!; display = dyadic!;", *lines, "quit;"])
    printed = subprocess.run(["sollya"], input=script, text=True, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), printed.stdout


def supnorms(text, chords, bits):
    """Sollya's time beyond that of starting and of reading the chords, and its enclosures."""
    arguments = [
        f"{dyadic(level)} + {dyadic(slope)}*x, {text}, [{dyadic(lo)}; {dyadic(hi)}]"
        for lo, hi, slope, level in chords
    ]
    idle, _ = run_sollya(f"a = [|{each}|];" for each in arguments)
    calls = [f"supnorm({each}, absolute, 2^-{bits});" for each in arguments]
    seconds, printed = min(run_sollya(calls) for _ in range(2))
    rows = [line.strip("[]").replace("b", "*2^").split(";") for line in printed.split()]
    return max(seconds - idle, 0), [tuple(map(xr.rational, row)) for row in rows]


def sollya_in_two_passes(text, chords, bits):
    rough_seconds, rough = supnorms(text, chords, ROUGH_BITS)
    lower = max(lo for lo, _ in rough)
    rivals = [chord for chord, (_, hi) in zip(chords, rough, strict=True) if hi >= lower]
    return rough_seconds + supnorms(text, rivals, bits)[0]


def each_chord(formula, chords, rtol):
    enclosures = []
    for lo, hi, slope, level in chords:
        problem = affine_of((slope, level)), formula, ((lo, hi),)
        found = search_covers([problem], rtol=rtol)
        require_within(*problem, found.upper, found.covers[0])
        enclose_at(formula, found.point, 128)
        enclosures.append((found.lower, found.upper))
    return enclosures


def require_agreement(ours, theirs, rtol):
    for (lo, hi), (their_lo, their_hi) in zip(ours, theirs, strict=True):
        if hi > lo * (1 + rtol) or lo > their_hi or hi < their_lo:
            sys.exit("an enclosure is too wide, or disagrees with Sollya's")


def against_sollya(text, bits):
    formula, rtol = Formula(text), Rational(1, 2**bits)
    chords = chords_of(formula)
    # A network for each run, so that none finds the pieces of an earlier run in a cache.
    networks = [network_of(chords) for _ in range(3)]
    theirs, enclosures = supnorms(text, chords, bits)
    ours, result = timing.best_time(
        lambda: xr.prove_error(networks.pop(), text, domain=(0, 1), rtol=rtol)
    )
    require_agreement([(result.lower, result.upper)], [tuple(map(max, *enclosures))], rtol)
    best = min(theirs, sollya_in_two_passes(text, chords, bits))
    yield text, f"2^-{bits}", "network", ours, best, best / ours
    ours, own = timing.best_time(lambda: each_chord(formula, chords, rtol))
    require_agreement(own, enclosures, rtol)
    yield text, f"2^-{bits}", "each chord", ours, theirs, theirs / ours


def whole_commands():
    with tempfile.TemporaryDirectory() as folder:
        build = "approx sin(pi*x) --domain 0:1 --eps 1e-6 --method spline -o sin.json"
        for command in (build, "check sin.json"):
            yield command, *timing.certify_cost(*command.split(), cwd=folder)


def several_inputs():
    for name in ("2-32-32-32-1", "2-64-64-64-64-1", "3-16-16-16-1", "3-32-32-32-1"):
        network = xr.load(timing.shared(f"synthetic/{name}.onnx"))
        seconds, result = timing.best_time(
            lambda network=network: xr.prove_error(network, "sin(x)*y", domain=(-1, 1)), runs=1
        )
        yield name, result.verdict, seconds


if __name__ == "__main__":
    if shutil.which("sollya") is None:
        sys.exit("skipped: sollya is not installed")
    cases = [(text, bits) for text in ("sin(pi*x)", "exp(x)") for bits in (20, 60)]
    timing.print_table(
        ["Formula", "Accuracy", "Job", "Ours, s", "Sollya, s", "Ratio"],
        (row for case in cases for row in against_sollya(*case)),
    )
    timing.print_table(["certify", "Wall, s", "MB", "Exit status"], whole_commands())
    if "--long" in sys.argv:
        timing.print_table(["Against sin(x)*y", "Verdict", "CPU, s"], several_inputs())
