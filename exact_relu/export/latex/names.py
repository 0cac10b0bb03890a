"""A user's names as symbols. No character of a name reaches LaTeX unless it is known to be safe."""

import re
import unicodedata

_LOWER = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_UPPER = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_GREEK = {*_LOWER.split(), *_UPPER.split(), "varepsilon", "vartheta", "varphi", "ell"}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0307\u0308", "`'^~=.\"", strict=True))
_ACCENTS |= {"\u0306": "u", "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c"}
_LIGATURES = {"ß": "ss", "æ": "ae", "Æ": "AE", "ø": "o", "Ø": "O", "œ": "oe", "ł": "l", "Ł": "L"}
_LONGEST = 24


def _greek(word: str) -> str | None:
    """The command for a Greek letter, which may be spelt out."""
    if len(word) == 1:
        name = unicodedata.name(unicodedata.normalize("NFKC", word)[0], "")
        if found := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", name):
            word = found[2].replace("LAMDA", "LAMBDA")
            word = word.lower() if found[1] == "SMALL" else word.title()
    # The usual pi is the constant, which a formula can still use.
    return "\\" + {"pi": "varpi"}.get(word, word) if word in _GREEK else None


def _in_text(letter: str) -> str | None:
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if not (base.isascii() and base.isalnum()):
        if greek := _greek(letter):
            return f"${greek}$"
        command = "_" if letter == "_" else _LIGATURES.get(letter)
        return command and f"\\{command}{{}}"
    if not marks:
        return base
    return f"\\{_ACCENTS[marks[0]]}{{{base}}}" if marks[0] in _ACCENTS and not marks[1:] else None


def _word(word: str) -> str | None:
    if re.fullmatch("[a-zA-Z]|[0-9]+", word):
        return word
    if re.fullmatch(r"\w+", word, re.ASCII):
        return _greek(word) or r"\mathit{" + word.replace("_", r"\_") + "}"
    letters = list(map(_in_text, word))
    if None in letters:
        return None
    return _greek(word) or r"\mathit{\textit{" + "".join(filter(None, letters)) + "}}"


def symbol(name: str) -> str | None:
    """The name in mathematics, or None if pdflatex lacks a letter of it, or it is very long.

    >>> print(*map(symbol, ["rho", "x1", "T_in", "air_speed", "λ_max"]))
    \\rho x_{1} T_{\\mathit{in}} \\mathit{air\\_speed} \\lambda_{\\mathit{max}}
    """
    if len(name) > _LONGEST:
        return None
    if parts := re.fullmatch(r"([^\W\d_]+)(?:_(\w+)|([0-9]+))", name):
        head, index = _word(parts[1]), _word(parts[2] or parts[3])
        if head and index and not head.startswith(r"\mathit"):
            return f"{head}_{{{index}}}"
    return _word(name)


def spelt(name: str) -> str:
    """The name as text, with the code point of each letter that pdflatex lacks."""
    letters = (_in_text(letter) or f"[U+{ord(letter):04X}]" for letter in name)
    return "``" + r"\allowbreak ".join(letters) + "''"
