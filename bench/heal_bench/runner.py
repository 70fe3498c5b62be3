"""Spread jobs over this machine's processors, or over a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from heal_bench.instance import CannotRun
from heal_bench.job import Job
from heal_bench.results import Result
from heal_bench.scoring import score
from heal_bench.worker import in_worker
from heal_engine.errors import UsageError

Work = TypeVar("Work")
Answer = TypeVar("Answer")

_CONNECT_SECONDS = 10


def run_job(job: Job) -> Result:
    try:
        return in_worker(score, job)
    except CannotRun as error:
        return job.failed(str(error))


def on_this_machine(
    function: Callable[[Work], Answer], works: Sequence[Work], at_a_time: int
) -> Iterator[Answer]:
    """In the order in which they finish. The pool's threads do not hold up an interrupt."""
    with ThreadPool(at_a_time) as pool:
        yield from pool.imap_unordered(function, works)


def on_cluster(jobs: Sequence[Job], address: str) -> Iterator[Result]:
    """The scheduler gives the jobs of a worker that dies to another."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise UsageError("--scheduler needs Dask: install heal-lsp with its `dask` extra") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"--scheduler: cannot reach {address}: {error}") from None
    with client:
        futures = {client.submit(run_job, job, pure=False): job for job in jobs}
        for future in as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except KilledWorker:
                yield futures[future].failed("every worker that took it died")
            except Exception as error:
                raise UsageError(
                    f"--scheduler: the cluster failed with {error!r}. Each worker needs this "
                    "version of heal-lsp. The same command resumes from here"
                ) from None
