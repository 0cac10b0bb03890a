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
        teeth = xr.repeat(step, steps, invariant=invariant)
    return xr.sequence(xr.Network.of([x], [x, x]), teeth, xr.Network.of([t, s], [s]))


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
