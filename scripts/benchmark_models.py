"""An engineer's questions about the models of ../shared/models, as whole commands.

Times are CPU seconds on one core, with the check. The second table asks the same questions in other
units: one input, the output or the constraint is rescaled by 10^5.
"""

import argparse
import json
import re
import resource
import subprocess
import tempfile
from fractions import Fraction
from pathlib import Path

from timing import CERTIFY, print_table, shared

# isort: split
import numpy as np
import onnx
from onnx import helper, numpy_helper

GAS = "--domain", "n=1:5,T=250:400,V=0.02:0.1"
DRAG = "--domain", "rho=1:1.3,v=5:40,Cd=0.25:0.45,A=1.8:2.8"
ROAD = "--domain", "rho=1:1.3,v=5:40,CdA=0.5:1,m=1200:2200,Crr=0.008:0.015,g=0:0.1"
EFFICIENCY = "--domain", "I=1:100,V=300:400,R=0.05:0.3"
PRESSURE, FORCE = ("--target", "n*8.314*T/V"), ("--target", "0.5*rho*v^2*Cd*A")
POWER = "--target", "(0.5*rho*v^3*CdA+m*9.81*v*(Crr*cos(g)+sin(g)))/1000"
ROUGHLY, SINGLE = ("--rtol", "0.05"), ("--arithmetic", "float32")

QUESTIONS = [
    ("error", "gas", GAS, PRESSURE, ROUGHLY),
    ("error", "gas", GAS, PRESSURE, ROUGHLY, ("--relative",)),
    ("error", "gas", GAS, PRESSURE, SINGLE),
    ("error", "gas_batchnorm", GAS, PRESSURE, ROUGHLY),
    ("error", "efficiency_sigmoid", EFFICIENCY, ("--target", "1-I*R/V-0.5/(I+2)"), ROUGHLY),
    ("error", "drag", DRAG, FORCE, ROUGHLY),
    ("error", "road", ROAD, POWER, ROUGHLY),
    ("error", "drag_half", DRAG, FORCE),
    ("error", "drag_int8", DRAG, FORCE),
    ("error", "drag_int8", DRAG, FORCE, ("--no-saturation",)),
    ("rounding", "gas", GAS),
    ("rounding", "drag", DRAG),
    ("rounding", "road", ROAD),
    ("range", "gas", GAS, ("--where", "50*n + T <= 500")),
    ("range", "gas", GAS, SINGLE),
    ("monotone", "gas", GAS, ("--increasing", "T")),
    ("monotone", "gas", GAS, ("--increasing", "n")),
    ("robust", "digits_mlp", ("--points", "digits_points.npy"), ("--clip", "0:1")),
    ("range", "rnn8", ("--domain", "-1:1")),
]


def ask(*arguments):
    """The command's JSON, and its CPU time."""

    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, command = spent(), [*CERTIFY, *map(str, arguments), "--json"]
    printed = subprocess.run(command, capture_output=True, cwd=shared("models")).stdout
    return json.loads(printed), spent() - start


def ends(result):
    return [
        f"{float(Fraction(result[end])):.6g}" if end in result else "" for end in ("lower", "upper")
    ]


def answers(pattern):
    for job, model, *options in QUESTIONS:
        shown = (" ".join(own) for own in options if own[0] not in ("--domain", "--target"))
        if re.search(pattern, name := " ".join([job, model, *shown])):
            result, seconds = ask(job, f"{model}.onnx", *(word for own in options for word in own))
            yield f"`{name}`", result["verdict"], *ends(result), seconds


def rescaled(path: Path, before: list[float], after: float) -> Path:
    """Gas, with its inputs divided by `before` and its output times `after`."""
    graph = (model := onnx.load(shared("models/gas.onnx"))).graph
    [given], [result] = graph.input, graph.output
    graph.node.insert(0, helper.make_node("Div", ["given", "before"], [given.name]))
    graph.node.append(helper.make_node("Mul", [result.name, "after"], ["result"]))
    given.name, result.name = "given", "result"
    for name, factor in ("before", before), ("after", after):
        graph.initializer.append(numpy_helper.from_array(np.float32(factor), name))
    onnx.save(model, path)
    return path


def units(folder: Path):
    names = "nothing", "n", "T", "V", "the output", "the constraint"
    for name, (n, t, v, y, c) in zip(names, 10 ** (5 * np.eye(6, 5, -1, int)), strict=True):
        model = rescaled(folder / "gas.onnx", [n, t, v], y)
        domain = "--domain", f"n={n}:5*{n},T=250*{t}:400*{t},V=0.02*{v}:0.1*{v}"
        target = "--target", f"{y}*(n/{n})*8.314*(T/{t})/(V/{v})"
        where = "--where", f"{c}*(50*n/{n} + T/{t}) <= {c}*500"
        jobs = [
            ("error", *target, *ROUGHLY),
            ("error", *target, *ROUGHLY, *where),
            ("range", *where, "--within", f"-inf:600000*{y}"),
            ("monotone", "--increasing", "n"),
        ]
        yield name, *(ask(job, model, *domain, *options)[1] for job, *options in jobs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the names")
    pattern = parser.parse_args().pattern
    print_table(["certify", "Verdict", "Lower", "Upper", "Seconds"], answers(pattern))
    if re.search(pattern, "units"):
        with tempfile.TemporaryDirectory() as folder:
            header = ["Rescaled", "error", "error --where", "range --where --within", "monotone"]
            print_table(header, units(Path(folder)))
