"""Write docs/papers.md from the audit. Nothing is written unless every row is as expected."""

import sys
from pathlib import Path

import exact_relu as xr
from exact_relu.papers.catalogue import PAPERS
from exact_relu.papers.rows import Row

PAGE = Path(__file__).resolve().parents[1] / "docs" / "papers.md"

INTRODUCTION = """\
# The two papers, audited

`certify paper` runs checks for every numbered result of both papers, and exits 0 when each row has
the status below. A name picks rows: `"Lemma 7"`, `C.3`, `"(4.9)"`, `siegel` or `pan`.
`-o FOLDER` writes the certificates, and `--json` prints the rows. In Python it is `xr.audit(name)`.

```console
$ certify paper "Lemma 9"
Siegel, ...
  Lemma 9, the size of a Hamming ball: a step is refuted as printed; as repaired, proved ...
    refuted: the middle of (5.10) is at most N H(n/N), for N = 4, n = 1
...
    typo: The middle of (5.10) has a factor N too many.
rows with their expected status: 1 of 1
```

| Word | Meaning |
|---|---|
| proved | The kernel accepted a certificate of what the check says, and of no more. \
An instance is not the theorem. |
| given the paper's general bounds | The kernel proved it from the earlier results that the row's \
reason names. It relies on those, and does not check them. |
| refuted | The kernel accepted a counterexample to what the check says. \
The statement around it may stand. |
| computed | Ordinary code, sympy or networkx found it so. There is no certificate. |
| not decidable by computation | No finite check settles the statement. \
The checks listed are about its parts. |

Each row that is not proved outright gives the *reason*, which is what stands in the way. One
certificate can cover a family of networks, whose whole parameters count repeats and enter weights
and conditions through n and c^n. A family has a fixed number of inputs, a fixed width, and no
unknown weights.

The exit status is 1 if a check comes out otherwise, and 3 if it only ran out of time.

Each note on the text has a label. Only errors and typos count against a paper, and `--json` lists
those again as `errata`.

| Label | Meaning |
|---|---|
| error | A statement, or a step of a proof, is false as it was meant. |
| typo | A formula is misprinted, and the text around it shows what was meant. |
| scan | Our copy has a misplaced or misread symbol, which we put down to the scanning. |
| remark | The text is not shown to be wrong. It can be sharpened, or it leaves something open. |

We read scanned copies (Siegel's is the preprint of January 2023), so even a typo may be the scan's,
and any slip may have been corrected since. We found nothing against either paper's rates. A note
that no check mentions comes from reading alone. `scripts/write_papers_page.py` writes this page.
"""


def details(row: Row) -> list[str]:
    lines = [f"- {check.expected}: {check.label}" for check in row.checks]
    lines += [f"- reason: {row.reason}"] * bool(row.reason)
    lines += [f"- **{note.label.capitalize()}.** {note.text}" for note in row.notes]
    return ["", f"### {row.name}", "", *lines]


def page() -> str:
    lines = [INTRODUCTION.rstrip()]
    for citation, rows in PAPERS.values():
        lines += [
            "",
            f"## {citation}",
            "",
            "| Result | About | In `exact_relu` | Status |",
            "|---|---|---|---|",
        ]
        lines += [f"| {row.name} | {row.title} | {row.functions} | {row.status} |" for row in rows]
        lines += [line for row in rows for line in details(row)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if not (audit := xr.audit()):
        sys.exit("\n".join(map(str, audit.surprises)))
    PAGE.write_text(page(), encoding="utf-8")
