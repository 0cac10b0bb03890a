"""How every command reads its arguments."""

from itertools import islice, pairwise
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from exact_relu.kernel.errors import InputError, quoted


class _Conversion:
    """Stands in for Typer's, which imports pydantic and so doubles the time to start."""

    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        kind = param.type_descriptor.item_type
        if value is None:
            return None
        try:
            return list(map(kind, value)) if param.type_descriptor.is_variadic else kind(value)
        except ValueError:
            wanted = "a whole number" if kind is int else "a number"
            raise InputError(f"{param.opts[0]} needs {wanted}, not {quoted(value)}") from None


def _converting(params: list[Any]) -> list[Any]:
    for param in params:
        param.get_runtime_param = _Conversion
    return params


class Program(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _converting(super().get_params(ctx))


def _clear_results(args: list[str]) -> None:
    """Done before the options are judged, so that not even a mistyped one leaves a stale result."""
    from exact_relu.formats.vnncomp import clear_result

    words = [part for word in args for part in word.split("=", int(word.startswith("--")))]
    for index, (option, path) in enumerate(pairwise(words)):
        if option == "--result" and not path.startswith("--"):
            clear_result(path, inputs=words[:index] + words[index + 2 :])


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _converting(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """An argument may start with one minus sign: -cos(x) is a formula, and has no -o in it."""
        takes = {
            name: 0 if option.is_flag else option.nargs
            for option in self.get_params(ctx)
            if isinstance(option, TyperOption)
            for name in option.opts
        }
        if "--result" in takes and not set(args) & set(ctx.help_option_names):
            _clear_results(args)
        options: list[str] = []
        arguments: list[str] = []
        words = iter(args)
        for word in words:
            if word == "--":
                arguments += words
            elif word in takes or word.startswith("--"):
                count = takes.get(word, 0)
                values = list(islice(words, count))
                if len(values) < count or any(value.startswith("--") for value in values):
                    wanted = "a value" if count == 1 else f"{count} values"
                    raise InputError(f"{word} needs {wanted}")
                options += [word, *values]
            else:
                arguments.append(word)
        return super().parse_args(ctx, [*options, "--", *arguments])

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """The arguments and the required options, as one would type them."""
        return [
            str(p.metavar) if isinstance(p, TyperArgument) else f"{p.opts[0]} {p.metavar}"
            for p in self.params
            if p.required or isinstance(p, TyperArgument)
        ] + ["[OPTIONS]"]
