"""How every command reads its arguments."""

from itertools import islice
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

from exact_relu.kernel.errors import InputError


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """An argument may start with one minus sign: -cos(x) is a formula, and has no -o in it."""
        takes = {
            name: 0 if option.is_flag else option.nargs
            for option in self.get_params(ctx)
            if isinstance(option, TyperOption)
            for name in option.opts
        }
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
