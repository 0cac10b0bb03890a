import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from exact_relu.cli import run

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def certify(capsys, tmp_path, monkeypatch):
    """Run the command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture
def samples(certify):
    """Put a small file of each kind in the command's folder. The network is |x|."""
    layers = [
        {"weights": [[0, 0, "1"], [1, 0, "-1"]], "bias": ["0", "0"]},
        {"weights": [[0, 0, "1"], [0, 1, "1"]], "bias": ["0"]},
    ]
    files = {
        "abs.json": json.dumps({"format": "exact-relu-network/1", "inputs": 1, "layers": layers}),
        "data.csv": "x,y\n-1.5,1.5\n2,2\n",
        "entries.csv": "3\n0\n-2\n",
        "leak.toml": '[input]\nu = { range = "0:10", rest = "0" }\n'
        '[state]\nh = { next = "0.9*h + 0.4*u", initial = "0" }\n'
        '[output]\ny = "20 + h"\n[memory]\nweights = "0.95^t"\n',
        "far.vnnlib": "(declare-const X_0 Real) (declare-const Y_0 Real)\n"
        "(assert (>= X_0 -1)) (assert (<= X_0 1)) (assert (>= Y_0 2))\n",
    }
    for name, text in files.items():
        Path(name).write_text(text)
