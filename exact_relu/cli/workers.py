"""The executor that `--workers` or `--scheduler` asks for."""

import multiprocessing
import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager

from exact_relu.kernel.errors import InputError, OutOfBudget, quoted

CONNECT_SECONDS = 10


@contextmanager
def local_processes(workers: int) -> Iterator[Executor]:
    # Ctrl-C reaches the whole process group. Only the parent should answer it.
    ignore_interrupts = signal.SIGINT, signal.SIG_IGN
    pool = ProcessPoolExecutor(workers, initializer=signal.signal, initargs=ignore_interrupts)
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
