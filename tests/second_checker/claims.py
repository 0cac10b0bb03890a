"""The claims: docs/spec/values.md, bounds.md, regions.md and contracts.md."""

from fractions import Fraction

from .affine import value_at
from .cells import cells
from .contracts import invariant, regroup, sweep, symbolic
from .goals import Goal, Never, box_conditions, require_conditions
from .polynomials import Between, named, polynomial, term, variables
from .reading import read_certificate
from .split import failures_of, split
from .verdicts import TooLarge, Unknown, afford, item, require

RULES = {rule.__name__: rule for rule in (split, symbolic, invariant, regroup, sweep)}


def prove(steps, goal):
    """The last step proves the goal, with premises that earlier steps prove."""
    require(steps, "a proof has a step")
    *earlier, step = steps
    if step["rule"] not in RULES:
        raise Unknown(step["rule"])

    def prove_premise(index, premise):
        prove([*earlier[:index], item(earlier, index)], premise)

    RULES[step["rule"]](step, goal, prove_premise)


def _miss(network, point, value):
    require(len(value) == network.outputs, "a value has a number for each output")
    return max(abs(y - v) for y, v in zip(network(point), value, strict=True))


def _values(network, points, values, lower, upper, row=0):
    require(len(points) == len(values) > row, "each point has a value, and there is one")
    greatest = max(_miss(network, *pair) for pair in zip(points, values, strict=True))
    require(0 <= lower <= greatest <= upper, "the greatest miss is between the bounds")


def _value_missed(network, counterexample, value, bound, lower):
    require(_miss(network, counterexample, value) == lower > bound >= 0, "the value is missed")


def _range(network, domain, lower, upper, least_at, greatest_at, proof):
    given = box_conditions(network, domain)
    for point, end in (least_at, lower), (greatest_at, upper):
        require(end in network(point), "an end is attained")
        require(all(condition.holds(named(point)) for condition in given), "a point is in the box")
    shows = [Between.of(y, lower, upper) for y in variables("y", network.outputs)]
    prove(proof, Goal(network, given, shows))


def _goal(network, box, any_of):
    """The goal that no input is in one part of an unsafe set."""
    members = [[(row["value"], row.get("strict", False)) for row in rows] for rows in any_of]
    return Goal(network, box_conditions(network, box), list(map(Never, members)))


def _property(network, unsafe, proofs):
    require(len(proofs) == len(unsafe), "each part has a proof")
    for proof, part in zip(proofs, unsafe, strict=True):
        prove(proof, _goal(network, **part))


def _property_violated(network, unsafe, counterexample):
    values = counterexample + network(counterexample)

    def holds(row, strict):
        return value_at(row, values) > 0 if strict else value_at(row, values) >= 0

    def contains_the_point(part):
        goal = _goal(network, **part)
        happens = any(all(holds(*row) for row in failure) for failure in failures_of(goal))
        return happens and all(c.holds(named(counterexample)) for c in goal.given)

    require(any(map(contains_the_point, unsafe)), "the point is unsafe")


def _regions(network, domain, count):
    box_conditions(network, domain)
    require(sum(1 for _ in cells(network, domain)) == count, "the count is that of the cells")


def _contract(network, given, shows, proof):
    require(shows, "a contract shows something")
    require_conditions(network, given, shows)
    prove(proof, Goal(network, given, shows))


def _contract_broken(network, given, condition, counterexample):
    require_conditions(network, given, [condition])
    values = named(counterexample, network(counterexample))
    require(all(c.holds(values) for c in given), "the point satisfies `given`")
    require(not condition.holds(values), "the point breaks the condition")


def _bit_extraction(network, length, take, proof):
    require((network.inputs, network.outputs) == (1, 2), "one input and two outputs")
    require(take <= length, "no more bits are taken than there are")
    afford(length)
    x0, y0, y1 = map(polynomial, variables("x", 1) + variables("y", 2))

    def whole(p):
        return Between.of(term("frac", p), 0, 0)

    def binary_fraction(p):
        return [Between.of(p, 0, 1 - Fraction(1, 2**length)), whole(2**length * p)]

    shows = [*binary_fraction(y0), whole(y1), Between.of(y0 + y1 - 2**take * x0, 0, 0)]
    prove(proof, Goal(network, binary_fraction(x0), shows))


KINDS = {
    "values": _values,
    "value_missed": _value_missed,
    "range": _range,
    "property": _property,
    "property_violated": _property_violated,
    "regions": _regions,
    "contract": _contract,
    "contract_broken": _contract_broken,
    "bit_extraction": _bit_extraction,
}


def check(data):
    """Return if the bytes are a valid certificate, and otherwise raise one of `verdicts`."""
    claim, witness = read_certificate(data)
    if (kind := claim.pop("kind")) not in KINDS:
        raise Unknown(kind)
    if names := claim.pop("names", None):
        require(len(set(names)) == len(names) == claim["network"].inputs, "one name for each input")
        require(all(map(str.isidentifier, names)), "each name is a word")
    try:
        KINDS[kind](**claim, **witness)
    except OverflowError:  # Missing ends are the float `inf`, which a huge Fraction cannot meet.
        raise TooLarge from None
