"""Ranges, differences and properties, each with its check. `--long` adds ACAS Xu and larger jobs.

Y is regioncam's time to enumerate 2-64-64-64-64-1 in the same run. nnenum, in floats and with no
certificate, proves the greatest output of 2-32-32-32-1 in 1.4 Y and of 3-16-16-16-1 in 8.8 Y.
"""

import csv
import sys
import tempfile
from pathlib import Path

from timing import best_time, certify_cost, print_table, shared

# isort: split
from benchmark_regions import fresh, peer, synthetic

import exact_relu as xr
from exact_relu.formats.documents import write_json

LONG = "--long" in sys.argv
NNENUM = {"2-32-32-32-1": 1.4, "3-16-16-16-1": 8.8}
VERDICTS = {0: "proved", 1: "refuted", 3: "undecided"}
PROPERTIES = [
    ("test_nano", "test_nano", "proved"),
    ("test_small", "test_small", "proved"),
    ("lindex", "lindex_1", "proved"),
    ("cartpole", "cartpole_case_unsafe_0", "proved"),
    ("tll_n8_0", "tll_n8_0", "refuted"),
    ("linearizenn_10_10", "linearizenn_10_10", "none"),
]
ACAS = [("acasxu_1_1", f"acasxu_prop_{n}", "proved") for n in (1, 2, 3, 4, 6)] + [
    ("acasxu_1_7", f"acasxu_prop_{n}", "proved" if n < 3 else "refuted") for n in (1, 2, 3, 4)
]


def timed(prove, network, runs=1):
    """Each run has its own copy of the network, so that it reuses nothing from the last."""
    return best_time(lambda: prove(xr.Network.from_layers(network.layers)), runs)


def witness_kilobytes(result):
    return len(write_json(result.certificate.witness)) / 1000


def greatest_rows(yardstick, folder):
    for name, theirs in NNENUM.items():
        network, spec = synthetic(name), folder / "greatest.vnnlib"
        both, ends = timed(lambda net: xr.prove_range(net, (-1, 1)), network, runs=5)
        spec.write_text(
            "".join(
                f"(declare-const X_{i} Real) (assert (<= -1 X_{i} 1))"
                for i in range(network.inputs)
            )
            + f"(declare-const Y_0 Real) (assert (> Y_0 {ends.upper}))"
        )
        one, top = timed(lambda net, spec=spec: xr.prove_property(net, spec), network, runs=5)
        for job, seconds, result in (
            ("prove the greatest", one, top),
            ("find and prove both ends", both, ends),
        ):
            ratio = seconds / yardstick
            yield (
                name,
                job,
                result.verdict,
                seconds,
                ratio,
                theirs / ratio,
                witness_kilobytes(result),
            )


def truth_rows():
    with shared("truth.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            network = xr.load(shared(row["file"]), units="raw").output(0)
            seconds, result = timed(
                lambda net, row=row: xr.prove_range(net, row["domain"]), network
            )
            truth = tuple(map(xr.rational, (row["least"], row["greatest"])))
            exact = bool(result) and (result.lower, result.upper) == truth
            yield Path(row["file"]).name, exact, seconds, witness_kilobytes(result)


def fresh_rows():
    jobs = {"2-48-48-48-1": 1, "4-24-24-1": 1, "8-16-16-1": 1, "30-32-32-1": "0.02"}
    jobs |= {"300-64-64-1": "0.0005"}
    if LONG:
        jobs |= {"5-24-24-24-1": 1, "784-128-128-1": "0.0001"}
    for name, reach in jobs.items():
        domain = f"-{reach}:{reach}"
        seconds, result = timed(lambda net, box=domain: xr.prove_range(net, box), fresh(name, 101))
        yield name, domain, result.verdict, seconds


def difference_rows():
    pendulums = [xr.load(shared(f"networks/single_pendulum.{end}")) for end in ("onnx", "nnet")]
    pairs = {"single_pendulum, .onnx and .nnet": pendulums}
    for name in NNENUM:
        network = synthetic(name)
        pairs[f"{name} and its float16 rounding"] = (
            network,
            xr.quantize(network, to="float16").network,
        )
    pairs["acasxu_1_1 and itself"] = [xr.load(shared("networks/acasxu_1_1.onnx")) for _ in range(2)]
    for name, (first, second) in pairs.items():
        seconds, result = timed(
            lambda net, other=second: xr.prove_error(net, against=other, domain=(-1, 1)), first
        )
        yield name, f"{float(result.upper):.6g}", result.lower == result.upper, seconds


def property_rows(folder):
    certificate = folder / "property.json"
    for network, spec, published in PROPERTIES + (ACAS if LONG else []):
        files = shared(f"networks/{network}.onnx"), shared(f"networks/{spec}.vnnlib")
        certificate.unlink(missing_ok=True)
        seconds, _, status = certify_cost("property", *files, "-o", certificate)
        checking, _, checked = certify_cost("check", certificate)
        size = certificate.stat().st_size / 1e6 if certificate.exists() else 0
        verdict = VERDICTS.get(status, "failed")
        yield network, spec, published, verdict, seconds, checked == status < 2, checking, size


def worker_rows(folder):
    files = shared("networks/acasxu_1_1.onnx"), shared("networks/acasxu_prop_6.vnnlib")
    for workers in (1, 2):
        out = folder / f"{workers}.json"
        seconds, _, _ = certify_cost("property", *files, "--workers", workers, "-o", out)
        yield workers, seconds, out.read_bytes() == (folder / "1.json").read_bytes()


def main(folder):
    yardstick, _ = peer(synthetic("2-64-64-64-64-1"))
    print(f"Y = {yardstick:.3g} s")
    header = ["Network", "Job", "Verdict", "Seconds", "Y", "Times nnenum's speed", "Witness kB"]
    print_table(header, greatest_rows(yardstick, folder))
    print_table(["Range of", "Matches exactly", "Seconds", "Witness kB"], truth_rows())
    print_table(["Range of a fresh network", "Domain", "Verdict", "Seconds"], fresh_rows())
    print_table(["Difference of", "Greatest", "Exact", "Seconds"], difference_rows())
    header = ["Network", "Property", "Published", "Ours", "Command s"]
    print_table([*header, "Checks", "Check s", "Certificate MB"], property_rows(folder))
    if LONG:
        print_table(["Workers on property 6", "Command s", "Same bytes"], worker_rows(folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
