"""The entropy bounds, the audit of the papers, and the bitstring: figures and times."""

import timing  # isort: skip

import random

import exact_relu as xr
from exact_relu.formats.bitstring import from_bytes, to_bytes
from exact_relu.kernel.numbers import decimal_above, decimal_below
from exact_relu.kernel.weights.bit_count import bit_count
from exact_relu.network.precision import least_precision

FAMILIES = {"exp(-t)": ("--exponential", 1, 1), "(1+t)^-2": ("--polynomial", 1, 2)}
ACCURACIES = "2^-10", "2^-26", "2^-100", "2^-500", "2^-1000000", "10^-(10^100)", "10^-(10^1000000)"


def entropy_rows():
    for weights, option in FAMILIES.items():
        xr.entropy_bounds(weights, ACCURACIES[0])  # This loads the imports.
        for eps in ACCURACIES:
            seconds, result = timing.best_time(lambda w=weights, e=eps: xr.entropy_bounds(w, e), 1)
            wall, _, status = timing.certify_cost("entropy", *option, "--eps", eps)
            ends = decimal_below(result.lower, 10), decimal_above(result.upper, 10)
            yield weights, eps, *ends, result.facts["dimension"], seconds, wall, status


def depth_rows():
    for length, norm in (10**4, 10**4), (10**6, 10**4), (10**6, 10**6), (10**9, 10**9):
        seconds, result = timing.best_time(
            lambda n=length, m=norm: xr.entropy.least_depth(17, n, m)
        )
        yield f"{length:,}", f"{norm:,}", result.lower, seconds


def bitstring_rows():
    chance = random.Random(0)
    for width in 100, 316, 1000:
        weights = [[chance.randint(1, 4096) / 64 for _ in range(width)] for _ in range(width)]
        network = xr.Network.from_arrays([(weights, None)])
        writing, data = timing.best_time(lambda f=network: to_bytes(f), 1)
        reading, back = timing.best_time(lambda d=data: from_bytes(d), 1)
        yield (
            f"{network.nonzeros:,}",
            f"{bit_count(network.block, least_precision(network.block)):,}",
            writing,
            reading,
            back == network,
        )


def audit_row():
    seconds, audit = timing.best_time(xr.audit, 1)
    findings = [finding for entry in audit.entries for finding in entry.findings]
    verdicts = [result.verdict for finding in findings for result in finding.results]
    counts = len(audit.entries), len(findings), verdicts.count("proved"), verdicts.count("refuted")
    yield *counts, len(audit.surprises), seconds


if __name__ == "__main__":
    header = "rows", "checks", "proved certificates", "refutations", "surprises", "CPU s"
    timing.print_table(header, audit_row())
    header = "w[t]", "eps", "lower", "upper", "limit", "API CPU s", "command wall s", "exit"
    timing.print_table(header, entropy_rows())
    timing.print_table(("N", "M", "least depth at width 17", "CPU s"), depth_rows())
    timing.print_table(("weights", "bits", "write CPU s", "read CPU s", "same"), bitstring_rows())
