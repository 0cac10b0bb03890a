"""The ways in which a check ends without accepting."""


class Malformed(Exception):
    """The file is not a certificate: exit status 2."""


class Invalid(Exception):
    """The certificate does not establish its claim: exit status 4."""


class TooLarge(Exception):
    """No verdict: this checker's limits are far below the product's."""


class Unknown(Exception):
    """No verdict: the certificate has a format, a kind or a rule that this checker lacks."""


def well_formed(holds, requirement):
    if not holds:
        raise Malformed(requirement)


def require(holds, requirement):
    if not holds:
        raise Invalid(requirement)


def afford(size):
    """Guard a loop or a power whose size a file states in a few digits."""
    if size > 100_000:
        raise TooLarge


def item(items, index):
    require(index < len(items), "what a hint names exists")
    return items[index]


def leaves(tree, root, children):
    """The leaves of a tree in preorder, each with its state. An integer is an inner node."""
    pending = [root]
    for node in tree:
        require(pending, "a tree has no nodes left over")
        state = pending.pop()
        if isinstance(node, int):
            pending += reversed(children(state, node))
        else:
            yield node, state
    require(not pending, "a tree is complete")


def halves(box, side):
    """The two halves of a box, which maps each side's number to its ends."""
    require(side in box, "a halved side is one of the box's")
    lo, hi = box[side]
    return [box | {side: (lo, (lo + hi) / 2)}, box | {side: ((lo + hi) / 2, hi)}]
