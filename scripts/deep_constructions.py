"""Constructions from papers, as the tests and the benchmark of exports to Lean write them."""

import exact_relu as xr


def squaring(steps, hinted=True):
    """Yarotsky's network as the tutorial writes it, for a number of steps or for a parameter."""
    [x], (t, s) = xr.inputs(1), xr.inputs(2)
    tooth = 2 * xr.relu(t) - 4 * xr.relu(t - xr.rational("1/2"))

    def step(k):
        return xr.Network.of([t, s], [tooth, s - tooth / 4 ** (k + 1)])

    def invariant(k, t, s):
        return [xr.between(0, t, 1), xr.conserved(s - (t - t**2) / 4**k)]

    if isinstance(steps, int):
        teeth = xr.sequence(*map(step, range(steps)), invariant=invariant if hinted else None)
    else:
        teeth = xr.repeat(step, steps, invariant=invariant if hinted else None)
    return xr.sequence(xr.Network.of([x], [x, x]), teeth, xr.Network.of([t, s], [s]))


def shrinking_square(steps):
    """The same function with teeth that shrink, so that no weight is small but a bias. No hints."""
    [x], (t, s) = xr.inputs(1), xr.inputs(2)

    def step(k):
        tooth = xr.relu(t) / 2 - xr.relu(t - xr.rational("1/2") / 4**k)
        return xr.Network.of([t, s], [tooth, s - tooth])

    teeth = xr.repeat(step, steps)
    return xr.sequence(xr.Network.of([x], [x, x]), teeth, xr.Network.of([t, s], [s]))


def multiplier(bits):
    """x*y by shifting and adding, for a binary fraction x and any y in [0, 1]. No hints."""
    (x, y), (z, factor, total) = xr.inputs(2), xr.inputs(3)
    gap, edge = xr.rational(1) / 2**bits, z - xr.rational("1/2")
    bit = (xr.relu(edge + gap) - xr.relu(edge)) / gap
    state = [2 * z - bit, factor, 2 * total + xr.relu(factor + bit - 1)]
    network = xr.sequence(
        xr.Network.of([x, y], [x, y, 0]),
        xr.repeat(xr.Network.of([z, factor, total], state), bits),
        xr.Network.of([z, factor, total], [total * gap]),
    )
    return xr.prove_contract(
        network,
        lambda x, y: [xr.between(0, x, 1 - gap), xr.integer(x / gap), xr.between(0, y, 1)],
        lambda x, y, output: [xr.equal(output, x * y)],
    )


def product(steps):
    """Yarotsky's product of two numbers, from three squares."""
    (x, y), (a, b, c) = xr.inputs(2), xr.inputs(3)
    network = xr.sequence(
        xr.Network.of([x, y], [(x + y) / 2, x, y]),
        xr.parallel(*[squaring(steps)] * 3),
        xr.Network.of([a, b, c], [2 * a - b / 2 - c / 2]),
    )
    return xr.prove_error(network, "x*y", domain=[(0, 1)] * 2, bound=f"2 * 4^-{steps + 1}")


def digits(bits, steps, hinted=True):
    """Bartlett, Harvey, Liaw and Mehrabian read several bits in each layer."""
    [x], (z, q) = xr.inputs(1), xr.inputs(2)
    base, size = 2**bits, 2 ** (bits * steps)
    edges, gap = [xr.rational(j) / base for j in range(1, base)], xr.rational(1) / size
    digit = sum((xr.relu(z - edge + gap) - xr.relu(z - edge)) * size for edge in edges)

    def invariant(z, q):
        on_grid = xr.between(0, z, 1 - gap), xr.integer(z * size), xr.integer(q)
        return [*on_grid, xr.between(0, q, None), xr.conserved(z + q, base)]

    step = xr.Network.of([z, q], [base * z - digit, base * q + digit])
    read = xr.repeat(step, steps, invariant=invariant if hinted else None)
    return xr.prove_bits(xr.sequence(xr.Network.of([x], [x, 0]), read), bits * steps)
