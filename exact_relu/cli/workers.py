"""The executor that `--workers` or `--scheduler` asks for."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager

from exact_relu.kernel.errors import InputError, OutOfBudget, quoted

CONNECT_SECONDS = 10


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _start_worker() -> None:
    # Ctrl-C reaches the whole process group. Only the parent should answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A parent that is killed cannot end its workers, so each watches for that itself.
    threading.Thread(target=_end_with_parent, daemon=True).start()


@contextmanager
def local_processes(workers: int) -> Iterator[Executor]:
    pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    others = set(multiprocessing.active_children())
    try:
        yield pool
    except BrokenExecutor:
        raise OutOfBudget("a worker process died before it finished") from None
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        pool.shutdown(cancel_futures=True)


@contextmanager
def dask_cluster(address: str) -> Iterator[Executor]:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: install the extra `dask`") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {quoted(address)}: {error}") from None
    with client:
        if not client.nthreads():
            raise InputError(f"--scheduler {quoted(address)}: it has no workers")
        try:
            yield client.get_executor(pure=False)
        except (distributed.KilledWorker, distributed.CancelledError, ConnectionError):
            raise OutOfBudget("the cluster lost a task before it finished") from None
