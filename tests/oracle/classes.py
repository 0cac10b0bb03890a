"""Claims about the radii of a classifier, decided by z3."""

import z3

from oracle.networks import Net, box_of, number, numbers, real, smt_box, somewhere, within


def _scores(outputs, threshold):
    return outputs if outputs[1:] else [threshold, *outputs]


def _distance(own):
    pairs = zip(numbers(own["point"]), numbers(own["nearest"]), strict=True)
    return max(abs(a - b) for a, b in pairs)


def _holds(claim, own):
    net, threshold = Net(claim["network"]), number(claim.get("threshold", 0))
    clip, index = claim.get("clip") and box_of(claim["clip"]), own["class_index"]
    if own.get("nearest") is not None:
        scores = _scores(net(nearest := numbers(own["nearest"])), threshold)
        if scores.index(max(scores)) == index or (clip and not within(clip, nearest)):
            return False
    if own.get("lower") is None:
        return True
    lower = number(own["lower"])
    xs, near = smt_box([(x - lower, x + lower) for x in numbers(own["point"])])
    inside = [
        z3.And(real(lo) <= x, x <= real(hi)) for x, (lo, hi) in zip(xs, clip or (), strict=False)
    ]
    ys = _scores(net.smt(xs), real(threshold))
    wins = z3.And(*(ys[index] > y for y in ys[:index]), *(ys[index] >= y for y in ys[index:]))
    return not somewhere(near, *inside, z3.Not(wins))


def robust(claim, _):
    return all(_holds(claim, own) for own in claim["radii"])


def robust_broken(claim, witness):
    distances = [_distance(own) for own in claim["radii"] if own.get("nearest") is not None]
    return robust(claim, witness) and any(d <= number(claim["radius"]) for d in distances)
