"""Functions of a claim, listed by its kind. A theory's module is imported when it is needed."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Generic, TypeVar

from exact_relu.kernel.catalogue import CLAIMS
from exact_relu.kernel.claim import Claim
from exact_relu.statements.query import Query, Reply

Function = TypeVar("Function", bound=Callable[..., Any])


class ByKind(Generic[Function]):
    def __init__(self, default: Function | None = None) -> None:
        self._default = default
        self._functions: dict[str, Function] = {}

    def of(self, *kinds: str) -> Callable[[Function], Function]:
        """A decorator that lists its function under these kinds."""

        def listed(function: Function) -> Function:
            self._functions.update(dict.fromkeys(kinds, function))
            return function

        return listed

    def __getitem__(self, kind: str) -> Function:
        theory = CLAIMS[kind].partition(".")[0]
        import_module(f"exact_relu.statements.{theory}")
        if self._default is None:
            return self._functions[kind]
        return self._functions.get(kind, self._default)


def stated_facts(claim: Claim) -> dict[str, Any]:
    """Those of the usual facts that are fields of the claim."""
    names = ("lower", "upper", "count", "counterexample", "bits")
    return {name: getattr(claim, name) for name in names if name in claim.__struct_fields__}


WORDS: ByKind[Callable[[Any], str]] = ByKind()
FACTS: ByKind[Callable[[Any], dict[str, Any]]] = ByKind(stated_facts)
ANSWERS: ByKind[Callable[[Any, Query], Claim | Reply]] = ByKind(lambda claim, query: claim)
WEIGHED: dict[str, tuple[str, ...]] = {}


def answers(kind: str, *weighed: str) -> Callable[[Function], Function]:
    """List the function that says when a true claim of this kind answers a question.

    It is responsible for the `weighed` parts of the question. Every other part must equal the
    claim's field of that name, so a part that nobody thought of is refused, and never ignored.
    It raises `InvalidCertificate`, or gives the consequence of the claim that the asker wanted.
    """
    WEIGHED[kind] = weighed
    return ANSWERS.of(kind)  # type: ignore[return-value]
