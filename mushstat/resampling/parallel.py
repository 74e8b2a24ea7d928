"""Running independent tasks through joblib, here or on a Dask cluster."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar, cast

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from tqdm import tqdm

from mushstat.errors import MushstatWarning, held_warnings, warn
from mushstat.process import library_warnings, single_threaded

R = TypeVar("R")

_SECONDS_BEFORE_PROGRESS = 1.5
T = TypeVar("T")


def run_tasks(
    task: Callable[..., R],
    arguments: Sequence[tuple[Any, ...]],
    n_jobs: int,
    progress: bool | None = False,
    label: str = "",
    unit: str = "fit",
) -> list[R]:
    """``task(*a)`` for each of `arguments`, in threads unless the user set a joblib backend."""
    streams = get_active_backend(prefer="threads")[0].supports_return_generator
    # joblib polls its workers every 10 ms, which is longer than a lone task may take.
    parallel = Parallel(
        n_jobs if len(arguments) > 1 else 1,
        prefer="threads",
        return_as="generator" if streams else "list",
    )
    watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    results = tqdm(
        parallel(delayed(_run)(os.getpid(), task, *each) for each in arguments),
        label,
        total=len(arguments),
        unit=unit,
        leave=False,
        delay=0 if progress else _SECONDS_BEFORE_PROGRESS,
        disable=not (watched if progress is None else progress),
    )
    done = list(results)
    for _, held in done:
        for message, category in held.items():
            warn(message, category)
    return [result for result, _ in done]


def _run(
    caller: int, task: Callable[..., R], *arguments: Any
) -> tuple[R, dict[str, type[Warning]]]:
    """A task's result and its warnings, which so reach the caller from any thread or process."""
    # In the caller's process the filters are the caller's to restore: after a failure, a task may
    # outlive the call.
    diverted = nullcontext() if os.getpid() == caller else library_warnings()
    with diverted, held_warnings() as held:
        return task(*arguments), held


@contextmanager
def fitting_conditions() -> Iterator[None]:
    """One BLAS thread, so that sums do not depend on `n_jobs`, and each warning given once."""
    with single_threaded(), library_warnings(), held_warnings() as held:
        yield
    # A library's warning may differ between folds only in a count.
    messages = {re.sub(r"[\d.e+-]{2,}|\d", "", message): message for message in held}
    for message in messages.values():
        warn(message, _as_ours(held[message]))


def _as_ours(category: type[Warning]) -> type[Warning]:
    """A `MushstatWarning` that is of a library's category too, so that a filter on either holds."""
    if issubclass(category, MushstatWarning):
        return category
    plain = {"__init__": Warning.__init__, "__str__": Warning.__str__}
    return type(category.__name__, (MushstatWarning, category), plain)


def share(value: T) -> T:
    """An argument that tasks receive as `value`: itself, or a future under joblib's Dask backend.

    It is submitted, not scattered, so that the scheduler can restore it if a worker is lost.
    """
    client = getattr(get_active_backend(prefer="threads")[0], "client", None)
    if client is None:
        return value
    with library_warnings(ignore="Sending large graph"):
        return cast("T", client.submit(_Parcel(value), pure=False))


class _Parcel:
    """A task that returns its contents, which Dask would otherwise search for other tasks."""

    def __init__(self, contents: object) -> None:
        self.contents = contents

    def __call__(self) -> object:
        return self.contents
