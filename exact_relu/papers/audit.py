"""Running the checks of both papers' results."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from exact_relu.formats.files import PathLike, naming
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, checkpoint, progress, time_limit
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.papers.catalogue import PAPERS, select
from exact_relu.papers.rows import Check, Row
from exact_relu.result import Result


@dataclass(frozen=True)
class Finding:
    """What came of a check. "proved" and "refuted" are the kernel's verdicts on all `results`."""

    check: Check
    outcome: str
    results: tuple[Result, ...] = ()

    @property
    def as_expected(self) -> bool:
        return self.outcome == self.check.expected

    def __str__(self) -> str:
        surprise = "" if self.as_expected else f" (expected {self.check.expected})"
        return f"{self.outcome}{surprise}: {self.check.label}"


def _run(check: Check) -> Finding:
    try:
        checkpoint()
        found = check.run()
        items = tuple(found) if isinstance(found, Iterable) else (found,)
    except OutOfBudget:
        return Finding(check, "undecided")
    if not items or not all(isinstance(item, Result) for item in items):
        holds = items and all(item is True for item in items)
        return Finding(check, "computed" if holds else "failed")
    verdicts = (result.verdict for result in items if result.verdict != check.expected)
    return Finding(check, next(verdicts, check.expected), items)


@dataclass(frozen=True)
class Entry:
    paper: str
    row: Row
    findings: tuple[Finding, ...]

    @property
    def as_expected(self) -> bool:
        return all(finding.as_expected for finding in self.findings)

    @property
    def status(self) -> str:
        return self.row.status if self.as_expected else "NOT AS EXPECTED"

    def lines(self, detailed: bool) -> Iterator[str]:
        yield f"{self.row.name}, {self.row.title}: {self.status}"
        for finding in self.findings:
            yield f"  {finding}"
            if detailed or not finding.as_expected:
                yield from (f"    {result.statement.splitlines()[0]}" for result in finding.results)
        if self.row.reason:
            yield f"  reason: {self.row.reason}"
        if detailed:
            yield from (f"  {note.label}: {note.text}" for note in self.row.notes)

    def to_json(self) -> dict[str, Any]:
        findings = [
            {
                "check": finding.check.label,
                "expected": finding.check.expected,
                "outcome": finding.outcome,
                "claims": [result.statement for result in finding.results],
            }
            for finding in self.findings
        ]
        names = {"paper": self.paper, "result": self.row.name, "title": self.row.title}
        status = {"status": self.status, "as_expected": self.as_expected, "reason": self.row.reason}
        notes = {"notes": list(map(asdict, self.row.notes)), "errata": self.row.errata}
        return {**names, **status, "findings": findings, **notes}


@dataclass(frozen=True, repr=False)
class Audit:
    """True when every row has its expected status, which for many rows is not "proved"."""

    entries: tuple[Entry, ...]

    @property
    def surprises(self) -> list[Finding]:
        return [f for entry in self.entries for f in entry.findings if not f.as_expected]

    def save(self, folder: PathLike) -> int:
        """Write every certificate into the folder, and return how many there are."""
        with naming(folder):
            Path(folder).mkdir(exist_ok=True)
        count = 0
        for entry in self.entries:
            stem = re.sub(r"\s", "-", f"{entry.paper} {entry.row.name}".lower())
            results = (r for f in entry.findings for r in f.results if r.certificate is not None)
            for number, result in enumerate(results, 1):
                result.save(Path(folder, f"{stem}-{number}-{result.verdict}.json"))
                count += 1
        return count

    def to_json(self) -> dict[str, Any]:
        rows = [entry.to_json() for entry in self.entries]
        return {"kind": "audit", "as_expected": bool(self), "count": len(rows), "rows": rows}

    def __bool__(self) -> bool:
        return not self.surprises

    def __repr__(self) -> str:
        lines = []
        for key, paper in PAPERS.items():
            if entries := [entry for entry in self.entries if entry.paper == key]:
                lines.append(paper.citation)
                lines += [f"  {line}" for e in entries for line in e.lines(len(self.entries) <= 3)]
        expected = sum(entry.as_expected for entry in self.entries)
        return "\n".join(
            [*lines, f"rows with their expected status: {expected} of {len(self.entries)}"]
        )


def audit(result: str | None = None, *, timeout: float = DEFAULT_TIMEOUT) -> Audit:
    """Check both papers, or the results that a name such as "Lemma 7", "C.3" or "pan" picks.

    >>> xr.audit("Lemma 4").entries[0].status
    'proved for all parameters'
    """
    chosen = select(result or "")
    entries: list[Entry] = []
    with time_limit(timeout):
        for paper, row in chosen:
            with suppress(OutOfBudget):
                progress("auditing results", len(entries), len(chosen))
            entries.append(Entry(paper, row, tuple(map(_run, row.checks))))
    return Audit(tuple(entries))
