"""Mathematics as LaTeX: terms that bracket themselves, and displays that fit the page.

TeX breaks a line after an operator, but never inside a fraction, an exponent or a \\left. So those
are used only around what is short.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

SUM, SIGNED, PRODUCT, POWER, ATOM = range(5)
"""How tightly a term holds together."""

LINE, SHORT = 58, 28
"""The width of a line of the class `article`, and of what may be left unbroken, in digits."""

RELU = r"\mathrm{ReLU}"

_UNSEEN = re.compile(
    r"\\(math[a-z]+|operatorname|text[a-z]*|t?frac|left|right|(allow|no)break)|[{}^_ ]"
    r"|\\(?=arc|sin|cos|tan|exp|log)"
)
_SPACED = re.compile(r"[-+=<>]|\\(le|ge|ne|in|circ|oplus|times|cap|mapsto|approx|sup|max|min)\b")


def width(text: object) -> float:
    """Roughly, and seldom too little."""
    if cases := re.search(r"\\begin\{cases\}(.*?)\\end\{cases\}", str(text)):
        return (
            width(str(text).replace(cases[0], "", 1)) + 6 + max(map(width, cases[1].split("\\\\")))
        )
    seen = re.sub(r"\\[a-zA-Z]+", "M", _UNSEEN.sub("", str(text)))
    wide = len(re.findall(r"[A-Zmw]", seen))
    return len(seen) + wide / 2 + 1.5 * len(_SPACED.findall(str(text)))


def bracketed(text: object, opening: str = "(", closing: str = ")") -> str:
    if r"\frac" in str(text) and width(text) <= SHORT:
        return rf"\left{opening} {text} \right{closing}"
    return f"{opening}{' ' * opening[-1].isalpha()}{text}{closing}"


def commas(entries: Iterable[object]) -> str:
    parts = list(map(str, entries))
    return (", " if width(", ".join(parts)) <= SHORT else r",\; \allowbreak ").join(parts)


@dataclass(frozen=True)
class Term:
    text: str
    level: int = ATOM

    def __str__(self) -> str:
        return self.text

    def at(self, level: int) -> str:
        """The text for a place that needs this level."""
        return self.text if self.level >= level else bracketed(self)

    def __add__(self, other: "Term") -> "Term":
        signed = f"- {other.text[1:]}" if other.text.startswith("-") else f"+ {other}"
        return Term(f"{self} {signed}", SUM)

    def __neg__(self) -> "Term":
        return Term("-" + self.at(PRODUCT), SIGNED)

    def __sub__(self, other: "Term") -> "Term":
        return self + -other

    def __mul__(self, other: "Term") -> "Term":
        left, right = self.at(SIGNED), other.at(PRODUCT)
        # Side by side, two numbers or two words would read as one.
        apart = re.match(r"[0-9]|\\t?frac", right) or r"\mathit" in left + right
        dot = r" \cdot " if apart or width(left + right) > SHORT else " "
        return Term(left + dot + right, SIGNED if self.level == SIGNED else PRODUCT)

    def __truediv__(self, other: "Term") -> "Term":
        if self.level == SIGNED:
            return -(Term(self.text[1:], PRODUCT) / other)
        if max(width(self), width(other)) > SHORT:
            return Term(rf"{self.at(PRODUCT)} / \allowbreak {other.at(POWER)}", SUM)
        small = re.fullmatch(r"(\d{1,9}(\^\{\d+\})? ){2}", f"{self} {other} ") is not None
        return Term(rf"\{'t' * small}frac{{{self}}}{{{other}}}", PRODUCT)

    def __pow__(self, exponent: object) -> "Term":
        if str(exponent) == "1":
            return self
        if width(exponent) > SHORT:
            return call("pow", self, exponent)
        return Term(f"{self.at(ATOM)}^{{{slashed(exponent)}}}", POWER)


def slashed(text: object) -> str:
    """For an exponent or a subscript, where a fraction of its own size would be too tall."""
    alone = re.sub(r"^(-?)\\tfrac\{(\d+)\}\{(\d+)\}$", r"\1\2/\3", str(text))
    return alone.replace(r"\tfrac", r"\frac")


def scaled(weight: Term, term: Term) -> Term:
    return {"1": term, "-1": -term}.get(weight.text) or weight * term


def total(terms: Iterable[Term]) -> Term:
    parts = list(terms)
    return sum(parts[1:], parts[0]) if parts else Term("0")


def coordinates(letter: str, count: int) -> list[Term]:
    return [Term(letter)] if count == 1 else [indexed(letter, index) for index in range(count)]


def elided(numbered: list[Term]) -> str:
    return commas(numbered if len(numbered) <= 3 else [numbered[0], r"\dots", numbered[-1]])


def applied(function: object, *arguments: object) -> Term:
    return Term(f"{function}{bracketed(commas(arguments))}")


def call(name: str, *arguments: object) -> Term:
    return applied(rf"\operatorname{{{name}}}", *arguments)


def indexed(symbol: str, index: object) -> Term:
    return Term(f"{symbol}_{{{index}}}")


def vector(entries: Iterable[object]) -> str:
    """A single entry stands for itself."""
    parts = list(map(str, entries))
    return parts[0] if len(parts) == 1 else bracketed(commas(parts))


def set_of(members: Iterable[object]) -> str:
    return rf"\{{{commas(members)}\}}"


def absolute(value: object) -> Term:
    return Term(bracketed(value, r"\lvert", r"\rvert"))


def norm(value: object, dimension: int, order: str = r"\infty") -> Term:
    if dimension == 1:
        return absolute(value)
    return indexed(bracketed(value, r"\lVert", r"\rVert"), order)


def raised(space: str, dimension: int) -> str:
    return space if dimension == 1 else f"{space}^{{{dimension}}}"


def display(*lines: str, end: str = ".") -> str:
    """Centred lines, with commas between them. A long one is left for TeX to break."""
    ended = [*(line + "," for line in lines[:-1]), lines[-1] + end]
    if max(map(width, lines)) > LINE:
        body = " \\\\\n".join(rf"$\displaystyle {line}$" for line in ended)
        return f"\n\\begin{{center}}\\openup2pt\n{body}\n\\end{{center}}\n"
    if len(lines) == 1:
        return f"\n\\[ {ended[0]} \\]\n"
    body = " \\\\\n".join(ended)
    return f"\n\\begin{{gather*}}\n{body}\n\\end{{gather*}}\n"


def items(sentences: Iterable[str]) -> str:
    # LaTeX's own bullet needs a font that small installations lack.
    lines = (rf"\item[$\bullet$] {sentence}" for sentence in sentences)
    return "\n".join(["", r"\begin{itemize}", *lines, r"\end{itemize}", ""])


def series(phrases: Iterable[str], word: str = "and") -> str:
    """Such as "a, b and c"."""
    *first, last = phrases
    return f"{', '.join(first)} {word} {last}" if first else last


def maths(formulas: Iterable[object], word: str = "and") -> str:
    return series((f"${formula}$" for formula in formulas), word)
