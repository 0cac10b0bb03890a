"""The exit status is the verdict, or says that there is none, wherever the command runs."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from small_networks import gaussian_network

import exact_relu as xr
from exact_relu.kernel.budget import checkpoint, spread

pytestmark = [
    pytest.mark.usefixtures("samples"),
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and devices"),
]

RANGE = ["range", "abs.json", "--domain", "-1:1"]


def program(setup, *arguments):
    """The command line of `certify`, in a process that runs `setup` first."""
    code = f"import exact_relu as xr\n{setup}\nfrom exact_relu.cli import main; main()"
    return [sys.executable, "-c", code, *arguments]


def throw(error):
    raise error


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("error", [ValueError("a\nb"), EOFError(), OSError("x"), SystemExit(1)])
def test_an_unexpected_error_exits_with_5(certify, monkeypatch, error, workers):
    monkeypatch.setattr(xr, "prove_range", lambda *_, **__: list(spread(throw, [error])))
    outcome = certify(*RANGE, "--workers", workers)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (5, "", 1)
    assert f"unexpected {type(error).__name__}" in outcome.err


@pytest.mark.parametrize("library", ["typer", "gmpy2"])
def test_a_broken_library_exits_with_5(library):
    setup = f"import sys; sys.modules['{library}'] = None"
    done = subprocess.run(program(setup, *RANGE), capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (5, 1)
    assert library in done.stderr


@pytest.mark.parametrize("fault", ["closed", "full", "unread"])
def test_standard_error_is_best_effort(fault):
    hurried = (
        "import itertools, types, exact_relu.cli.progress as p\n"
        "p.time = types.SimpleNamespace(monotonic=itertools.count(step=99).__next__)\n"
        "from exact_relu.kernel.budget import progress\n"
        "load = xr.load; xr.load = lambda *a, **k: progress('loading', 0) or load(*a, **k)"
    )
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe, open("/dev/full", "w") as full:
        way = {
            "closed": {"preexec_fn": lambda: os.close(2)},
            "full": {"stderr": full},
            "unread": {"stderr": pipe},
        }[fault] | {"stdout": subprocess.PIPE}
        done = subprocess.run(program(hurried, *RANGE, "-o", "cert.json"), **way)
        refused = subprocess.run(program("", "info", "absent.json"), **way)
    assert done.returncode == 0 and done.stdout.startswith(b"proved") and xr.check("cert.json")
    assert (refused.returncode, refused.stdout) == (2, b"")


def test_help_to_a_closed_pipe_is_not_a_refutation():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        assert subprocess.run(program("", "check", "--help"), stdout=pipe).returncode == 2


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_workers_end_with_their_parent(name):
    Path("spin.py").write_text("import os\ndef spin(_):\n os.write(1, b'.')\n while True: pass")
    setup = (
        "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
        "from spin import spin; from exact_relu.kernel.budget import spread\n"
        "xr.prove_range = lambda *_, **__: list(spread(spin, range(4)))"
    )
    command = program(setup, *RANGE, "--workers", "2")
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as parent:
        try:
            assert parent.stdout.read(2) == b".."
            parent.send_signal(signal.Signals[name])
            parent.communicate(timeout=20)  # The pipe stays open for as long as a worker lives.
            assert parent.returncode == -signal.Signals[name]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)


def test_regions_need_no_cache_and_no_compiler(certify):
    # A file in the place of a folder cannot be written into, even by root.
    shutil.copytree(Path(xr.__file__).parent, "exact_relu", symlinks=True)
    shutil.rmtree("exact_relu/search/regions/__pycache__", ignore_errors=True)
    Path("exact_relu/search/regions/__pycache__").touch()
    Path("home").touch()
    xr.save(gaussian_network((2, 12, 12, 1)), "net.json")
    job = ["regions", "net.json", "--domain", "-1:1"]
    large = (
        "from exact_relu.search.regions import search as s; s.COMPILE_SECONDS = s.FIRST_SLICE = -1"
    )
    for setup, arguments, setting in [
        ("import exact_relu.search.regions.floats", ["--plot", "net.png"], {}),
        (large, [], {"NUMBA_DISABLE_JIT": "1"}),
    ]:
        environment = {"HOME": str(Path("home").resolve()), **setting}
        command = program(setup, *job, *arguments)
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (0, certify(*job).out)
        assert "cache" not in done.stderr


@pytest.mark.parametrize("job", ["values abs.json data.csv", "eval abs.json --at 1"])
def test_the_timeout_covers_loading(certify, monkeypatch, job):
    load = xr.load

    def slow_load(*arguments, **options):
        time.sleep(0.05)
        checkpoint()
        return load(*arguments, **options)

    monkeypatch.setattr(xr, "load", slow_load)
    outcome = certify(*job.split(), "--timeout", "0.04", "--json")
    assert (outcome.status, outcome.json) == (3, {"verdict": "undecided"})


@pytest.mark.parametrize("job", ["values abs.json", "eval sum.json --points"])
def test_a_long_table_is_left_when_the_time_runs_out(certify, job):
    x, y = xr.inputs(2)
    xr.save(xr.Network.of([x, y], [x + y]), "sum.json")
    Path("long.csv").write_text("1/3,1/3\n" * 10**6)
    start = time.process_time()
    assert certify(*job.split(), "long.csv", "--timeout", "0.1").status == 3
    assert time.process_time() - start < 2
