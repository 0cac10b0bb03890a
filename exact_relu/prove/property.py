"""Proving or refuting a VNN-LIB property."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from exact_relu.formats.files import PathLike, naming, read_text
from exact_relu.formats.networks import load, units_differ
from exact_relu.formats.vnnlib import read_vnnlib
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import contains
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, in_chunks, time_left, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.judgement import Judgement, Proof, Step
from exact_relu.kernel.linear.failures import failures
from exact_relu.kernel.linear.property import BOXES_IN_A_TASK, Property, PropertyWitness, Unsafe
from exact_relu.kernel.linear.property_violated import PropertyViolated
from exact_relu.kernel.numbers import Point
from exact_relu.network.arithmetic import meant, require_step
from exact_relu.network.core import Network, arithmetic_of, as_network
from exact_relu.prove.admissible import noting_admissible
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.runs import overflow_at, settled
from exact_relu.result import Result, undecided, verified
from exact_relu.search.linear.folding import fold_step
from exact_relu.search.linear.question import Question
from exact_relu.search.linear.split import confidently, find_split
from exact_relu.statements.query import Query

KINDS = ("property", "property_violated", "overflow")


def _steps(goal: Judgement, careful: bool) -> list[Step] | Point:
    if not goal.block.is_exact:
        from exact_relu.search.inexact.logits import through_logits

        if (decided := through_logits(goal, careful)) is not None:
            return decided
    elif step := fold_step(question := Question(goal.block, failures(goal)), goal.domain.bounds()):
        return question.counterexample or [step]
    return found if isinstance(found := find_split(goal, careful), tuple) else [found]


def _search(block: Block, careful: bool, unsafe: Sequence[Unsafe]) -> list[Proof] | Point:
    """A proof for each part, or a counterexample."""
    proofs = []
    for part in unsafe:
        if isinstance(found := _steps(part.avoided_by(block), careful), tuple):
            return found
        proofs.append(Proof(found))
    return proofs


def _decide(
    network: Network,
    block: Block,
    unsafe: tuple[Unsafe, ...],
    names: tuple[str, ...],
    careful: bool,
) -> Result:
    proofs = []
    for found in in_chunks(partial(_search, block, careful), unsafe, BOXES_IN_A_TASK):
        if isinstance(found, tuple):
            box = next(part.box for part in unsafe if contains(part.box, found))
            if (overflow := overflow_at(block, box, found)) is not None:
                return overflow
            return verified(PropertyViolated(block, unsafe, found, names), network=network)
        proofs += found
    return verified(Property(block, unsafe, names), PropertyWitness(tuple(proofs)), network)


def decide(
    network: Network, block: Block, unsafe: tuple[Unsafe, ...], names: tuple[str, ...] = ()
) -> Result:
    """Prove that no input is unsafe, or find one that is. Raises `OutOfBudget`."""
    return confidently(partial(_decide, network, block, unsafe, names))


def _network(
    network: Network | PathLike, output: int | None, units: str | None, step: bool
) -> Network:
    if isinstance(network, str | os.PathLike):
        if units is None and units_differ(network):
            raise InputError(
                f"{network}: this network clamps or normalises its values, so say which the "
                "property is about: --units raw (as published properties are) or --units physical"
            )
        network = load(network, units)
    elif units is not None:
        raise InputError("`units` says how to read a file, but this network has been read")
    network = as_network(network)
    require_step(network, step)
    return network if output is None else network.output(output)


def prove_property(
    network: Network | PathLike,
    spec: PathLike,
    *,
    output: int | None = None,
    units: str | None = None,
    arithmetic: str | None = None,
    no_saturation: bool = False,
    step: bool = False,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Proved if no input reaches the unsafe set that the VNN-LIB file `spec` describes.

    Otherwise refuted, with an exact `counterexample`. `network` may be a file, read in `units`.
    With `output`, Y_0 is that output.
    """
    loaded = block = None
    with time_limit(timeout):
        try:
            loaded = _network(network, output, units, step)
            with naming(spec):
                unsafe, empty = read_vnnlib(read_text(spec), loaded)
            block = meant(loaded, arithmetic, no_saturation)
            query = Query(KINDS, block, details={"unsafe": unsafe})
            if certificate is None:
                result = noting_admissible(decide(loaded, block, unsafe))
            else:
                result = answered(query, certificate, timeout)
            result = settled(result, query, arithmetic)
        except OutOfBudget as error:
            result = undecided("property", f"{error}, with no proof and no counterexample", loaded)
        if result.verdict == "undecided":
            facts = {"timed_out": not time_left()}
            return replace(result, facts=facts, arithmetic=arithmetic_of(block))
    note = f"The input bounds contradict each other in {empty:,} of the property's alternatives."
    return result.noting(note) if empty else result
