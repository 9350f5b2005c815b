"""Independent tasks, on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from ..host.extras import needing

Map = Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], Iterator[Any]]
# A Dask worker may have several threads, but warnings and thread limits belong to its process.
_process = Lock()


@contextmanager
def workers(jobs: int | None = None, cluster: str | None = None) -> Iterator[Map]:
    """Yields a `starmap` whose results come in order. `jobs=None` takes every core."""
    with ExitStack() as stack:
        if cluster:
            with needing("cluster"):
                from distributed import Client
            try:
                stack.enter_context(Client(cluster, timeout=10))  # type: ignore[no-untyped-call]
            except (OSError, ValueError):
                raise OSError(f"no Dask scheduler answers at {cluster}; is it running?") from None
            stack.enter_context(joblib.parallel_config(backend="dask"))
        # Tasks take seconds each, and batches of them would leave workers idle at the end.
        parallel = joblib.Parallel(jobs or -1, return_as="generator", batch_size=1)
        stack.enter_context(parallel)
        yield lambda task, calls: parallel(joblib.delayed(_alone)(task, call) for call in calls)


def _alone(task: Callable[..., Any], call: tuple[Any, ...]) -> Any:
    # Sums of floats depend on how they are shared among threads, and results must not.
    with _process, threadpool_limits(1):
        return task(*call)
