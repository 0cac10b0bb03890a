"""Proving or refuting a VNN-LIB property."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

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
from exact_relu.network.domain import box_around, is_bounded, is_finite
from exact_relu.prove.admissible import noting_admissible
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.domains import require_exact_if_unbounded
from exact_relu.prove.runs import overflow_at, settled
from exact_relu.result import Result, undecided, verified
from exact_relu.search.linear.folding import fold_step
from exact_relu.search.linear.question import Question
from exact_relu.search.linear.split import confidently, find_split
from exact_relu.statements.query import Query

KINDS = ("property", "unbounded_property", "property_violated", "overflow")


def _steps(goal: Judgement, careful: bool) -> list[Step] | Point:
    if goal.domain.box is None:
        from exact_relu.search.unbounded.cone import find_steps

        return find_steps(goal, careful)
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


def _violated(network: Network, claim: Property, point: Point) -> Result:
    block, unsafe = claim.network, claim.unsafe
    box = next(part.box for part in unsafe if contains(part.box, point))
    if (overflow := overflow_at(block, box, point)) is not None:
        return overflow
    near = tuple(Unsafe(box_around(part.box, point), part.any_of) for part in unsafe)
    found = verified(PropertyViolated(block, near, point, claim.names), network=network)
    return found if near == unsafe else found.answering(Query(details={"unsafe": unsafe}))


def _decide(network: Network, claim: Property, careful: bool) -> Result:
    proofs = []
    for found in in_chunks(partial(_search, claim.network, careful), claim.unsafe, BOXES_IN_A_TASK):
        if isinstance(found, tuple):
            return _violated(network, claim, found)
        proofs += found
    return verified(claim, PropertyWitness(tuple(proofs)), network)


def decide(
    network: Network, block: Block, unsafe: tuple[Unsafe, ...], names: tuple[str, ...] = ()
) -> Result:
    """Prove that no input is unsafe, or find one that is. Raises `OutOfBudget`."""
    claim = Property(block, unsafe, names)
    if not all(is_bounded(part.box) for part in unsafe):
        from exact_relu.kernel.unbounded.domains import Ranges
        from exact_relu.kernel.unbounded.property import UnboundedProperty, UnboundedUnsafe

        parts = tuple(UnboundedUnsafe(Ranges(part.box), part.any_of) for part in unsafe)
        claim = UnboundedProperty(block, parts, names)
    return confidently(partial(_decide, network, claim))


def _missing_bounds(unsafe: tuple[Unsafe, ...]) -> Iterator[str]:
    for part in unsafe:
        for axis, ends in enumerate(() if is_bounded(part.box) else part.box):
            for side, end in zip(("lower", "upper"), ends, strict=True):
                if not is_finite(end):
                    yield f"The domain is unbounded: the input X_{axis} has no {side} bound."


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
            for part in unsafe:
                require_exact_if_unbounded(part.box, block)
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
    result = result.noting(*islice(_missing_bounds(unsafe), 1))
    note = f"The input bounds contradict each other in {empty:,} of the property's alternatives."
    return result.noting(note) if empty else result
