"""The convention that 0 log 0 is 0.

A product u log(a) is 0 where a is 0, if u is visibly a multiple of a positive power of a.

Theorem. `with_xlogx` gives a program with that meaning, which is otherwise the same function.

Proof. If |v| = |c|^q and |a| = |c|^r with q, r > 0, then v log(a) = (r/q) v log|v| where a > 0, and
both are 0 where a = 0. A term 0 sqrt(a) keeps the product undefined where a < 0.
"""

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.formulas.program import Builder, Program
from exact_relu.kernel.numbers import ONE, ZERO, Rational


def _as_power(build: Builder, index: int) -> tuple[int, Rational]:
    """A node c and a q > 0 such that this node's size is |c|^q."""
    total = ONE
    while True:
        op, args, value = build.nodes[index]
        exponent = {"abs": ONE, "sqrt": ONE / 2, "pow": value}.get(op)
        exponent = build.rational_at(args[1]) if op == "power" else exponent
        if exponent is None or exponent <= 0:
            return index, total
        index, total = args[0], total * exponent


def _times_log(build: Builder, product: int, logarithm: int) -> int | None:
    """Their product, if the first has a factor that vanishes with the logarithm's argument."""
    op, args, _ = build.nodes[logarithm]
    if op not in ("log", "log2", "log10"):
        return None
    core, r = _as_power(build, args[0])
    # log_b(a) is log(a) log_b(e).
    scale = build.node(op, build.node("exp", build.constant(ONE)))
    pending = [(product, build.constant(ONE) if op == "log" else scale)]
    while pending:
        checkpoint()
        factor, rest = pending.pop()
        base, q = _as_power(build, factor)
        if base == core:
            guard = build.node("mul", build.constant(ZERO), build.node("sqrt", args[0]))
            rest = build.node("mul", rest, build.node("add", build.constant(r / q), guard))
            return build.node("mul", rest, build.node("xlogx", factor))
        if build.nodes[factor].op == "mul":
            left, right = build.nodes[factor].args
            pending += [(a, build.node("mul", rest, b)) for a, b in ((left, right), (right, left))]
    return None


def with_xlogx(program: Program) -> Program | None:
    """The program with the operation x log|x| in place of such products, if it has any."""
    build, copies, changed = Builder(), list[int](), False
    for op, args, value in program:
        own = [copies[arg] for arg in args]
        orders = (own, own[::-1]) if op == "mul" else ()
        found = [new for pair in orders if (new := _times_log(build, *pair)) is not None]
        copies.append(found[0] if found else build.node(op, *own, value=value))
        changed |= bool(found)
    return build.program(copies[-1]) if changed else None
