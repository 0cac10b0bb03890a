"""Seeded input files of a given size, for benchmark_commands.py."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from math import isqrt
from pathlib import Path
from random import Random

import exact_relu as xr

WAVE = "exp(-x)*sin(5*x)"
SURFACE = "sin(2*x)*cos(y)"
PENDULUM = """
[input]
u = "-1:1"
[state]
h = "0.7*h + 0.2*sin(h) + 0.3*tanh(u)"
[output]
y = "h"
"""


@dataclass(frozen=True)
class Inputs:
    """Writes input files to the current folder, once each, and gives their names."""

    seed: int

    def _file(self, name: str, write: Callable[[Path, Random], object]) -> str:
        if not Path(name).exists():
            write(Path(name), Random(f"{self.seed} {name}"))
        return name

    def _text(self, name: str, lines: Callable[[Random], list[str]]) -> str:
        return self._file(name, lambda path, chance: path.write_text("\n".join(lines(chance))))

    def network(self, *widths: int, suffix: str = "json") -> str:
        """Dense layers of float32 weights, as at the start of training."""

        def write(path, chance):
            def draw(count, spread):
                return [round(chance.gauss(0, spread) * 2**22) / 2**22 for _ in range(count)]

            layers = [
                ([draw(m, (2 / m) ** 0.5) for _ in range(n)], draw(n, 0.3))
                for m, n in pairwise(widths)
            ]
            xr.save(xr.Network.from_arrays(layers), path)

        return self._file("-".join(map(str, widths)) + f".{suffix}", write)

    def shallow(self, neurons: int, inputs: int = 2) -> str:
        """Two hidden layers. With two inputs, regions grow as the square of the neurons."""
        return self.network(inputs, neurons // 2, neurons // 2, 1)

    def planar(self, regions: int) -> str:
        return self.shallow(isqrt(4 * regions))

    def planar_range(self, regions: int) -> str:
        """The certificate of its range."""
        return self._file(
            f"range-{regions}.json",
            lambda path, _: xr.prove_range(xr.load(self.planar(regions)), (-1, 1)).save(path),
        )

    def rising(self, regions: int) -> str:
        """Tilted, so that its least slope in the first input is little above zero."""

        def write(path, _):
            network = xr.load(self.planar(regions))
            least = min(region.affine_map[0][0] for region in xr.regions(network, (-1, 1)))
            xr.save(
                xr.sum_of(network, xr.affine([[float(abs(least)) / 20 - float(least), 0]])), path
            )

        return self._file(f"rising-{regions}.json", write)

    def capped(self, regions: int, rewritten: bool = False) -> str:
        """At most 1 on the whole plane. If `rewritten`, the same function from other neurons."""

        def write(path, _):
            [value] = xr.load(self.planar(regions))(xs := xr.inputs(2))
            past = xr.relu(xr.relu(value) - 1) if rewritten else xr.relu(value - 1)
            xr.save(xr.Network.of(xs, [value - past]), path)

        return self._file(f"capped-{regions}-{rewritten}.json", write)

    def square(self, steps: int) -> str:
        """Yarotsky's, in flat layers, with no hints."""

        def write(path, _):
            [x] = xr.inputs(1)
            tooth = total = x
            for step in range(1, steps + 1):
                tooth = 2 * xr.relu(tooth) - 4 * xr.relu(tooth - "1/2")
                total -= tooth / 4**step
            xr.save(xr.Network.of([x], [total]), path)

        return self._file(f"folded-square-{steps}.json", write)

    def weights(self, count: int, suffix: str) -> str:
        return self.network(8, isqrt(count), isqrt(count), 1, suffix=suffix)

    def recurrent(self, states: int) -> str:
        """A ReLU RNN with one input and one output, whose weights are small enough to forget."""

        def write(path, chance):
            def draw(count, spread):
                return [round(chance.gauss(0, spread) * 2**12) / 2**12 for _ in range(count)]

            rows = [draw(1, 1) + draw(states, 0.5 / states**0.5) for _ in range(states)]
            keep = [[int(i == j) for i in range(states)] for j in range(states)]
            layers = [(rows, draw(states, 0.3)), ([draw(states, 1), *keep], [0] * (states + 1))]
            xr.save(xr.Network.from_arrays(layers).recurrent(states), path)

        return self._file(f"recurrent-{states}.json", write)

    def points(self, count: int) -> str:
        def lines(chance):
            return [
                ",".join(f"{chance.uniform(-1, 1):.6f}" for _ in range(4)) for _ in range(count)
            ]

        return self._text(f"points-{count}.csv", lines)

    def values(self, count: int) -> str:
        def lines(_):
            points = Path(self.points(count)).read_text().split()
            outputs = xr.load(self.shallow(64, 4)).evaluate([p.split(",") for p in points])
            return [f"{p},{float(y):.6f}" for p, [y] in zip(points, outputs, strict=True)]

        return self._text(f"values-{count}.csv", lines)

    def column(self, count: int) -> str:
        return self._text(
            f"column-{count}.csv", lambda chance: [str(chance.randint(-9, 9)) for _ in range(count)]
        )

    def sparse(self, count: int) -> str:
        """One index in a hundred holds 1 or -1."""

        def lines(chance):
            indices = sorted(chance.sample(range(1, count + 1), count // 100))
            return [f"{index},{chance.choice((1, -1))}" for index in indices]

        return self._text(f"sparse-{count}.csv", lines)

    def system(self) -> str:
        return self._text("system.toml", lambda _: [PENDULUM])

    def specification(self, neurons: int) -> str:
        """Unsafe a little above the greatest output at 2,000 points."""

        def lines(_):
            points = xr.read_table(self.points(2000)).rows
            [top] = max(xr.load(self.shallow(neurons, 4)).evaluate(points))
            names = [f"X_{k}" for k in range(4)]
            return [
                *(f"(declare-const {name} Real)" for name in [*names, "Y_0"]),
                *(f"(assert (>= {name} -1)) (assert (<= {name} 1))" for name in names),
                f"(assert (>= Y_0 {float(top) + 1:.3f}))",
            ]

        return self._text(f"unsafe-{neurons}.vnnlib", lines)

    def surrogate(self, regions: int) -> str:
        """Random neurons, with the last layer fitted to SURFACE: the error is small everywhere."""

        def write(path, chance):
            import numpy as np

            draw = np.random.default_rng(chance.getrandbits(32))
            weights, bias = np.hsplit(draw.normal(size=(isqrt(4 * regions), 3)).astype("f"), [2])
            x, y = points = draw.uniform(-1, 1, (2, 4000))
            features = np.maximum(weights @ points + bias, 0).T
            last = np.linalg.lstsq(features, np.sin(2 * x) * np.cos(y), rcond=1e-4)[0].astype("f")
            xr.save(xr.Network.from_arrays([(weights, bias[:, 0]), (last[None], [0])]), path)

        return self._file(f"surrogate-{regions}.json", write)

    def spline(self, pieces: int) -> str:
        """A certificate."""
        return self._file(
            f"spline-{pieces}.json",
            lambda path, _: xr.approximate(WAVE, "0:2", accuracy(pieces), method="spline").save(
                path
            ),
        )


def accuracy(pieces: int) -> str:
    """About what a spline of WAVE with so many pieces reaches."""
    return f"2/{pieces**2}"
