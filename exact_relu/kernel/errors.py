"""The ways to stop without a verdict. Each message is one line that names the cause."""


class InputError(ValueError):
    """A file or an argument cannot be used as given."""


class MalformedCertificate(InputError):
    """Some bytes are not a certificate at all."""


class InvalidCertificate(Exception):
    """A well-formed certificate does not establish its claim."""


class OutOfBudget(Exception):
    """The time allowed ran out."""


def require(condition: object, failure: str) -> None:
    """Check one hypothesis of a rule. Unlike `assert`, this survives `python -O`."""
    if not condition:
        raise InvalidCertificate(failure)


def quoted(value: object, length: int = 40) -> str:
    """A user's text, cut short and escaped so that a message stays one line."""
    text = str(value)
    return repr(text if len(text) <= length else text[:length] + "...")
