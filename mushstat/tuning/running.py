"""Running independent tasks through joblib, with a progress bar."""

import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from mushstat.errors import warn

R = TypeVar("R")

_SECONDS_BEFORE_PROGRESS = 1.5


def run_tasks(
    task: Callable[..., R],
    arguments: Sequence[tuple[Any, ...]],
    n_jobs: int,
    progress: bool | None = False,
    label: str = "",
) -> list[R]:
    """``task(*a)`` for each of `arguments`, in threads unless the user set a joblib backend."""
    # joblib polls its workers every 10 ms, which is longer than a lone task may take.
    parallel = Parallel(
        n_jobs if len(arguments) > 1 else 1, prefer="threads", return_as="generator"
    )
    watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    results = tqdm(
        parallel(delayed(task)(*each) for each in arguments),
        label,
        total=len(arguments),
        unit="fit",
        leave=False,
        delay=0 if progress else _SECONDS_BEFORE_PROGRESS,
        disable=not (watched if progress is None else progress),
    )
    return list(results)


@contextmanager
def fitting_conditions() -> Iterator[None]:
    """One BLAS thread, so that sums do not depend on `n_jobs`, and each warning given once."""
    with threadpool_limits(1), warnings.catch_warnings(record=True, action="always") as caught:
        yield
    # A library's warning may differ between folds only in a count.
    messages = {re.sub(r"[\d.e+-]{2,}|\d", "", str(w.message)): str(w.message) for w in caught}
    for message in messages.values():
        warn(message)
