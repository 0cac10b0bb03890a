"""Feed mutated inputs to the parsers. Any foreign exception, or a slow input, is a failure.

    python scripts/fuzz.py --seconds 600 formula certificate

The inputs depend only on the seed and on what the parser accepts. Failing ones are kept in a
temporary folder, whose name is printed; if the process dies, the file `input.*` there killed it.
"""

import argparse
import json
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from random import Random

from fuzz_seeds import FORMULAS, NNETS, SYSTEMS, TABLES, VNNLIBS
from mutations import mutated, places, vocabulary

import exact_relu as xr
from exact_relu.formats import bitstring
from exact_relu.formats.files import naming, read_text
from exact_relu.formats.systems import read_system
from exact_relu.formats.vnnlib import read_vnnlib
from exact_relu.kernel.budget import time_limit
from exact_relu.kernel.formulas.formula import targets

GALLERY = Path(__file__).parents[1] / "certificates"
TIMEOUT = 1
"""The time limit that the product is given, in seconds."""
SLOW = 5
"""The CPU seconds after which an input counts as a hang."""
MEMORY = 4 * 2**30
MAX_BYTES = 200_000
POOL = 500

TOKEN = re.compile(rb"[0-9]+(?:\.[0-9]+)?|\w+|\s+|.", re.DOTALL)
NUMBERS = [*"0123", "-1", "0.5", "1/3", "1/0", "0^0", "0^-1", "007", "1e400", "1e-400", "1e99999"]
NUMBERS += ["1e999999999", "2^99999", "9^9^9", "64", "65", "10001", "999999", "99999999"]
NUMBERS += [str(2**32), str(2**64), "nan", "inf", "-inf", "1e", ".", "1,5", "1_0", "0x10"]
NUMBERS += ["\N{SUPERSCRIPT TWO}", "\N{ARABIC-INDIC DIGIT THREE}", "9" * 5000, "1e5000000"]
MARKS = [
    *"()[]{}\"',;:=+-*/^\\#%. \t\r\n\0\ufeff\u2212\u2028é",
    "true",
    "null",
    r"\u0000",
    "1979-05-27",
]


class Hang(BaseException):
    """Not an `Exception`, so that no handler in the product can swallow it."""


def _balanced(tokens, random):
    """The span of a bracket with its contents, or else of one token."""
    start = end = random.randrange(len(tokens))
    start = next((i for i in range(start, len(tokens)) if tokens[i] in b"([{"), start)
    depth = 0
    for end in range(start, len(tokens)):
        depth += (tokens[end] in b"([{") - (tokens[end] in b")]}")
        if depth <= 0:
            break
    return slice(start, end + 1)


def change_text(data, other, random):
    """One change to a number, a token, a bracket, a line or a byte. `other` lends its parts."""
    tokens, donor = TOKEN.findall(data) or [b" "], TOKEN.findall(other) or [b" "]
    at, span = random.randrange(len(tokens)), _balanced(tokens, random)
    room = 50 * MAX_BYTES // (1 + len(data) + len(other))
    times = min(random.choice([0, 0, 2, 2, 3, 30, 150, 2000]), room)
    match random.randrange(10):
        case 0 | 1:
            numbers = [i for i, token in enumerate(tokens) if token[:1].isdigit()]
            tokens[random.choice(numbers or [at])] = random.choice(NUMBERS).encode()
        case 2:
            alike = [t for t in donor if t[:1].isalpha() == tokens[at][:1].isalpha()]
            tokens[at] = random.choice(alike or donor)
        case 3:
            tokens[at : at + random.randrange(2)] = [random.choice(MARKS).encode()]
        case 4:
            tokens[span] = donor[_balanced(donor, random)]
        case 5:
            span = random.choice([span, slice(at, at + random.randint(1, 4))])
            tokens[span] *= times
        case 6:
            whole = tokens[span]
            inner = _balanced(whole[1:] or whole, random)
            before, after = whole[: inner.start + 1], whole[inner.stop + 1 :]
            tokens[span] = before * times + whole[1:][inner] + after * times
        case 7:
            lines = data.split(b"\n")
            line = random.choice(lines + other.split(b"\n"))
            at = random.randrange(len(lines))
            lines[at : at + random.randrange(2)] = [line] * random.choice([1, 1, times])
            return b"\n".join(lines)
        case 8:
            tokens[at] = random.choice([random.randbytes(1), tokens[at].swapcase(), b""])
        case 9:
            del tokens[at:]
    return b"".join(tokens)


def gallery():
    return [path.read_bytes() for path in sorted(GALLERY.glob("*.json"))]


@cache
def gallery_vocabulary():
    return vocabulary(map(json.loads, gallery()))


def change_certificate(data, other, random):
    if random.random() < 0.7:
        with suppress(ValueError, IndexError, RecursionError):
            document = json.loads(data)
            path, _ = random.choice(list(places(document)))
            return json.dumps(mutated(document, path, random, gallery_vocabulary())).encode()
    return change_text(data, other, random)


def bitstrings():
    small = xr.Network.from_arrays([([["-1/4", 0]], [4])])
    networks = [small, small.recurrent(0), xr.gadgets.square(3), xr.gadgets.product(2)]
    return [bitstring.to_bytes(network) for network in networks]


def change_bitstring(data, other, random):
    """Change the header as text, or the bits while the header keeps up with their number."""
    header, _, packed = data.partition(b"\n")
    length = re.search(rb"length=([0-9]{1,6})\b", header)
    if length is None or random.random() < 0.15:
        return change_text(header + b"\n", other[:40], random) + packed
    bits = f"{int.from_bytes(packed):0{8 * len(packed)}b}"[: int(length[1])]
    at, run = random.randint(0, len(bits)), random.choice([1, 1, 1, 2, 5, 24, 70])
    new = random.choice(["0" * run, "1" * run, f"{random.getrandbits(run):0{run}b}", ""])
    bits = bits[:at] + new + bits[at + random.choice([run, run, 0]) :]
    packed = (int(bits or "0", 2) << -len(bits) % 8).to_bytes((len(bits) + 7) // 8)
    return header.replace(length[0], b"length=%d" % len(bits)) + b"\n" + packed


def text_of(path):
    with naming(path):
        return read_text(path)


def read_formula(path):
    for formula in targets(text_of(path), (), 3, 2):
        str(formula.polynomial)


def read_certificate(path):
    if (result := xr.check(path, timeout=TIMEOUT)).verdict == "undecided":
        raise xr.OutOfBudget(result.statement)


def read_property(path):
    read_vnnlib(text_of(path), xr.identity(2))


def encoded(texts):
    return lambda: [text.encode() for text in texts]


PARSERS = {
    "formula": (".txt", encoded(FORMULAS), change_text, read_formula),
    "certificate": (".json", gallery, change_certificate, read_certificate),
    "nnet": (".nnet", encoded(NNETS), change_text, xr.load),
    "vnnlib": (".vnnlib", encoded(VNNLIBS), change_text, read_property),
    "bitstring": (".bits", bitstrings, change_bitstring, xr.load),
    "system": (".toml", encoded(SYSTEMS), change_text, read_system),
    "table": (".csv", encoded(TABLES), change_text, xr.read_table),
}


@contextmanager
def cpu_limit(seconds=SLOW):
    """Raise `Hang` after so many seconds of CPU, however busy the machine is."""

    def interrupt(*_):
        raise Hang(f"over {seconds} s of CPU")

    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def attempt(read, path):
    """How reading ends: accepted, refused, out of time, or else a failure with its place."""
    try:
        with cpu_limit(), time_limit(TIMEOUT):
            read(path)
        return "accepted"
    except (xr.InputError, xr.InvalidCertificate):
        return "refused"
    except xr.OutOfBudget:
        return "out of time"
    except (Exception, Hang) as error:
        frames = traceback.extract_tb(error.__traceback__)
        frame = ([f for f in frames if "exact_relu" in f.filename] or frames)[-1]
        return f"FAILED with {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"


def inputs(seeds, change, pool, random):
    while True:
        data = random.choice(random.choice([seeds, pool]))
        for _ in range(random.choice([1, 1, 1, 2, 3])):
            data = change(data, random.choice(seeds), random)[:MAX_BYTES]
        yield data


def fuzz(name, seconds, seed, folder):
    """How many inputs ended in each way. Those that are accepted are mutated further."""
    suffix, make_seeds, change, read = PARSERS[name]
    seeds, path, outcomes = make_seeds(), folder / f"input{suffix}", Counter()
    (folder / "run.csv").write_text("u,y\n0,0\n1,0.5\n0.5,0.5\n")
    for data in seeds:
        path.write_bytes(data)
        read(path)
    pool, random, end = list(seeds), Random(seed), time.monotonic() + seconds
    for data in inputs(seeds, change, pool, random):
        path.write_bytes(data)
        outcomes[outcome := attempt(read, path)] += 1
        if outcome == "accepted" and len(data) < 2 * max(map(len, seeds)):
            pool[:] = [data, *pool[:POOL]]
        if outcome.startswith("FAILED") and outcomes[outcome] == 1:
            kept = shutil.copy(path, folder / f"{name}-{outcomes.total()}{suffix}")
            print(f"{name}: {outcome}: {kept}", flush=True)
        if time.monotonic() > end:
            break
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parsers", nargs="*", help=f"any of {', '.join(PARSERS)}; by default all")
    parser.add_argument("--seconds", type=float, default=15, help="wall-clock time for each")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.parsers) - set(PARSERS):
        parser.error(f"no such parser: {', '.join(sorted(unknown))}")
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    folder, failed = Path(tempfile.mkdtemp(prefix="fuzz-")), False
    print(f"working in {folder}", flush=True)
    for name in options.parsers or PARSERS:
        wall, cpu = time.monotonic(), time.process_time()
        outcomes = fuzz(name, options.seconds, options.seed, folder)
        cost = f"{time.monotonic() - wall:.1f} s wall, {time.process_time() - cpu:.1f} s CPU"
        print(f"{name}: {cost}, {outcomes.total():,} inputs: {dict(outcomes)}", flush=True)
        failed |= any(outcome.startswith("FAILED") for outcome in outcomes)
    if not failed:
        shutil.rmtree(folder)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
