import os
import signal
from pathlib import Path

import pytest
from distributed import LocalCluster

import exact_relu as xr
from exact_relu.cli.job import working
from exact_relu.kernel.budget import spread

x, y = xr.inputs(2)
LINES = xr.Network.of([x, y], [sum(xr.relu(y + k * x - k * k / 32) for k in range(-24, 25))])
JOBS = [
    ["regions"],
    ["range"],
    ["lipschitz"],
    ["error", "--target", "400*sin(x*y)", "--rtol", "0.01"],
]


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as local:
        yield local.scheduler_address


def killed(_):
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job[0])
def test_the_certificate_is_the_same_on_any_workers(certify, cluster, job):
    xr.save(LINES, "net.json")
    ways = {"one.json": [], "two.json": ["--workers", 2], "dask.json": ["--scheduler", cluster]}
    for name, way in ways.items():
        assert certify(*job, "net.json", "--domain", "-1:1", "-o", name, *way).status == 0
    assert len({Path(name).read_bytes() for name in ways}) == 1
    for way in ways.values():
        assert certify("check", *ways, "absent.json", *way).out.count("proved") == 3


def test_a_killed_worker_gives_an_error_and_no_result():
    with pytest.raises(xr.OutOfBudget, match="worker process died"), working(2, None):
        list(spread(killed, range(4)))


def test_an_address_that_is_not_one_is_a_one_line_error(certify):
    outcome = certify("check", "any.json", "--scheduler", "nonsense://")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
