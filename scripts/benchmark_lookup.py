"""Lookup networks: depth against the theorem's rate, and the cost of certifying every entry."""

import argparse
import tempfile
from collections import Counter
from math import log2, sqrt
from pathlib import Path
from random import Random

from timing import best_time, certify_cost, print_table

import exact_relu as xr
from exact_relu.build.lookup import WIDTH, lookup_network
from exact_relu.build.lookups.interpolation import interpolation_depth, knots_of
from exact_relu.kernel.linear.pieces import Line

SIZES = [(10**3, 10**2), (10**4, 10**4), (10**6, 10**4), (10**3, 10**6)]
RATE_SIZES = [(10 * 10**k, 10**k) for k in range(1, 6)] + [(10**15, 10**5), (10**150, 10**5)]
LOOP_SAMPLE = 200


def random_vector(length: int, norm: int) -> dict[int, int]:
    """A signed vector of this l1 norm, whose units fall on random indices."""
    chance = Random(0)
    sizes = Counter(chance.randint(1, length) for _ in range(norm))
    return {index: size * chance.choice((1, -1)) for index, size in sorted(sizes.items())}


def plain_depth(entries: dict[int, int], length: int) -> int:
    line = Line.of_integers(1, length)
    return interpolation_depth(len(knots_of(line, [line.table(entries)])), 1, WIDTH)


def depths(length: int, norm: int) -> list:
    entries = random_vector(length, norm)
    paper = lookup_network(entries, length, "paper")
    compact = xr.lookup(entries, length)
    network = compact.network
    sizes = [paper.depth, plain_depth(entries, length), network.depth, paper.depth / network.depth]
    return [f"{length:,}", f"{norm:,}", *sizes, network.width, compact.verdict]


def against_rate(length: int, norm: int) -> list:
    entries = random_vector(length, norm)
    rate = sqrt(norm * (1 + log2(length / norm)))
    paper, compact = (lookup_network(entries, length, m).depth for m in ("paper", "compact"))
    return [f"{length:.0e}", f"{norm:,}", round(rate), paper, paper / rate, compact, compact / rate]


def mpq_loop(layers, index: int):
    values = [xr.rational(index)]
    for layer in layers:
        outputs = []
        for row, total in zip(layer.rows, layer.bias, strict=True):
            for column, weight in row:
                total += weight * values[column]
            outputs.append(total)
        values = [value if value > 0 else 0 for value in outputs]
    return outputs[0]


def against_loop(length: int, norm: int, method: str) -> list:
    entries = random_vector(length, norm)
    building, network = best_time(lambda: lookup_network(entries, length, method), runs=1)
    checking, result = best_time(lambda: xr.prove_lookup(network, entries, length), runs=1)
    sample, layers = Random(1).sample(range(1, length + 1), LOOP_SAMPLE), network.layers
    looping, right = best_time(
        lambda: all(mpq_loop(layers, n) == entries.get(n, 0) for n in sample), runs=1
    )
    if not (result and right):
        raise SystemExit("the network does not store its table")
    whole = looping / LOOP_SAMPLE * length
    return [
        f"{length:,}",
        f"{norm:,}",
        method,
        building,
        checking,
        round(whole),
        round(whole / checking),
    ]


def commands(length: int, norm: int):
    entries = random_vector(length, norm)
    with tempfile.TemporaryDirectory() as folder:
        column = (f"{entries.get(n, 0)}\n" for n in range(1, length + 1))
        Path(folder, "column.csv").write_text("".join(column))
        Path(folder, "sparse.csv").write_text("".join(f"{i},{v}\n" for i, v in entries.items()))
        for command in (
            "lookup column.csv -o table.json",
            f"lookup sparse.csv --length {length} -o table.json",
            "check table.json",
        ):
            yield [f"certify {command}", *certify_cost(*command.split(), cwd=folder)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="add larger tables and `paper`")
    long = parser.parse_args().long
    print_table(
        ["N", "M", "paper", "plain", "compact", "paper / compact", "width", "compact is"],
        (depths(*size) for size in SIZES),
    )
    print_table(
        [
            "N",
            "M",
            "rate sqrt(M(1+log(N/M)))",
            "paper",
            "paper / rate",
            "compact",
            "compact / rate",
        ],
        (against_rate(*size) for size in RATE_SIZES),
    )
    jobs = [(10**5, 10**3, "compact"), (10**6, 10**4, "compact")]
    jobs += [(10**7, 10**5, "compact"), (10**6, 10**4, "paper")] * long
    print_table(
        ["N", "M", "method", "build, s", "check, s", "mpq loop, s (sampled)", "loop / check"],
        (against_loop(*job) for job in jobs),
    )
    print_table(["N = 10^6, M = 10^4", "wall, s", "peak, MB", "status"], commands(10**6, 10**4))


if __name__ == "__main__":
    main()
