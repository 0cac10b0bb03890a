"""What every exported file shares: its opening, its ending, and how numbers and names are written.

Only numbers, and names that went through `identifiers`, may reach the code of a file. Any other
text goes through `comment`.
"""

import re
from collections.abc import Container, Iterable
from textwrap import fill

from exact_relu.kernel.numbers import Rational

WIDTH = 100

_FIELD = """\
open Lean.Grind Std

-- K is any ordered field, such as the real or the rational numbers.
variable {K : Type} [Field K] [LE K] [LT K] [DecidableLE K]
  [LawfulOrderLT K] [IsLinearOrder K] [OrderedRing K]

def relu (x : K) : K := if 0 ≤ x then x else 0
"""

_NATIVE = (
    "This file uses native_decide, as was requested. So it trusts Lean's compiler as well as its "
    "kernel, and the last line lists an axiom for each use."
)


def comment(text: str) -> str:
    """Any text as line comments, which nothing in it can end."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return fill(printable, WIDTH, initial_indent="-- ", subsequent_indent="-- ")


def opening(summary: str, native_decide: bool = False) -> str:
    """A summary for people, and then the field K and `relu`."""
    notes = [summary, "Check this file with Lean 4. It needs no library."]
    notes += [_NATIVE] if native_decide else []
    settings = "set_option autoImplicit false\nset_option linter.unusedSectionVars false"
    return "\n--\n".join(map(comment, notes)) + f"\n\n{settings}\n{_FIELD}"


def ending(theorem: str) -> str:
    return f"#print axioms {theorem}\n"


def number(value: Rational | int) -> str:
    """A numeral or a quotient of two. It needs brackets as an argument or after an operator."""
    return str(Rational(value))


def identifiers(names: Iterable[str], taken: Container[str]) -> list[str]:
    """Lean's names for a user's. One that would hide a name in `taken` gets a prime.

    The kernel has checked that they are words. In guillemets, no word is a keyword.
    """
    primed = [f"{name}'" if name in taken or name in ("K", "relu") else name for name in names]
    return [name if re.fullmatch(r"[A-Za-z][0-9]*'?", name) else f"«{name}»" for name in primed]


def joined(items: Iterable[str], separator: str) -> str:
    """On as many lines as are needed, with no item broken."""
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) > WIDTH - 20:
            lines.append("")
        lines[-1] += f"{item}{separator} "
    return "\n".join(map(str.rstrip, lines)).removesuffix(separator)


def bracketed(items: Iterable[str]) -> str:
    return "[" + joined(items, ",").replace("\n", "\n  ") + "]"
