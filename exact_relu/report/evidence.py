"""The files that a report names, and the command that checks its claim against them."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exact_relu.formats.documents import sources_of
from exact_relu.formats.files import PathLike, hashing_inputs
from exact_relu.formats.networks import load
from exact_relu.formats.whole_claim import fingerprint
from exact_relu.kernel.certificate import Source
from exact_relu.kernel.errors import InputError
from exact_relu.network.arithmetic import both_real, meant
from exact_relu.network.core import Network, arithmetic_of
from exact_relu.result import reply_to
from exact_relu.statements import is_about_one_step
from exact_relu.statements.query import Query


@dataclass(frozen=True)
class Model:
    network: Network
    path: Path
    sources: list[Source]
    """Its own file, and then any that hold its weights."""

    @staticmethod
    def read(path: PathLike, units: str | None) -> "Model":
        with hashing_inputs() as digests:
            network = load(path, units)
        return Model(network, Path(path), sources_of(digests))


@dataclass(frozen=True)
class Models:
    """The user's files, and how they are read, as the options of `check` say it."""

    files: dict[str, Model]
    """Under "network" and "against", if they are given."""
    output: int | None
    units: str | None

    @staticmethod
    def read(
        network: PathLike | None, against: PathLike | None, output: int | None, units: str | None
    ) -> "Models":
        if network is None and (against, output, units) != (None, None, None):
            raise InputError("--against, --output and --units need --network, which was not given")
        paths = {"network": network, "against": against}
        files = {role: Model.read(path, units) for role, path in paths.items() if path is not None}
        return Models(files, output, units)

    def mean_one_step(self, claim: Any) -> bool:
        """One output of a step is a network without a state, so the claim alone may not say."""
        recurrent = any(model.network.state for model in self.files.values())
        kept = getattr(getattr(claim, "network", None), "state", None)
        return recurrent and (is_about_one_step(claim) or not kept)

    def require_subject_of(self, claim: Any) -> None:
        """Raise `InvalidCertificate` unless the claim is about these files."""
        blocks: dict[str, Any] = {}
        for role, model in self.files.items():
            network, arithmetic = model.network, _arithmetic(claim)
            if role == "against":
                arithmetic = both_real(arithmetic)
            if self.output is not None and (role == "network" or network.outputs > 1):
                network = network.output(self.output, with_state=not self.mean_one_step(claim))
            blocks[role] = meant(network, arithmetic, _no_saturation(claim))
        reply_to(claim, Query(**blocks))

    def command(self, claim: Any, certificate: Path) -> str:
        """It names files without their folders, unless two would then be confused."""
        paths = [certificate, *(model.path for model in self.files.values())]
        apart = len({path.name for path in paths}) == len(set(paths))
        first, *others = (_argument(path.name if apart else str(path)) for path in paths)
        options = dict[str, Any](zip(self.files, others, strict=True))
        flags = {"--no-saturation": _no_saturation(claim), "--step": self.mean_one_step(claim)}
        if self.files:
            options |= {"output": self.output, "units": self.units}
            options["arithmetic"] = _arithmetic(claim)
        words = ["certify", "check", first, *(flag for flag in flags if flags[flag] and self.files)]
        for name, value in (options | {"claim": fingerprint(claim)}).items():
            words += [] if value is None else [f"--{name}", str(value)]
        return shlex.join(words)


def _argument(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def _arithmetic(claim: Any) -> str | None:
    """The option that means the claim's. Real numbers against another's runs have none."""
    own, other = (arithmetic_of(getattr(claim, role, None)) for role in ("network", "against"))
    return None if own == "real" != other else own


def _no_saturation(claim: Any) -> bool:
    sides = (getattr(claim, role, None) for role in ("network", "against"))
    return not all(getattr(side, "saturation", True) for side in sides)
