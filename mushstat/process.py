"""Borrowing settings that belong to the whole process, while other threads may do the same.

Saving and restoring a setting in each thread leaves it changed: the second thread saves what the
first one set. So the first thread to come saves it, and the last one to leave restores it.
"""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

from mushstat.errors import hold


class _Loan:
    """Changes to a setting, which are undone when no thread needs them any more."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._borrowers = 0
        self._changes = ExitStack()

    @contextmanager
    def take(self, change: Callable[[], AbstractContextManager[Any]]) -> Iterator[None]:
        """Enter `change()`, unless another borrower has."""
        with self._lock:
            if not self._borrowers:
                self._changes.enter_context(change())
            self._borrowers += 1
        try:
            yield
        finally:
            with self._lock:
                self._borrowers -= 1
                if not self._borrowers:
                    self._changes.close()


_FILTERS = _Loan()
_BLAS = _Loan()


@contextmanager
def library_warnings(ignore: str | None = None) -> Iterator[None]:
    """Let `held_warnings` take those warnings of libraries that the user's filters would show.

    The filters are restored afterwards, since scikit-learn, pandas and numba swap them in ways
    that are not safe in threads. `ignore` is a pattern for messages that are to be dropped.
    """
    with _FILTERS.take(_diverted_warnings):
        if ignore:
            warnings.filterwarnings("ignore", ignore)
        yield


@contextmanager
def _diverted_warnings() -> Iterator[None]:
    display = warnings.showwarning

    def divert(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if not hold(str(message), category):
            display(message, category, *place, **more)

    with warnings.catch_warnings():
        warnings.showwarning = divert
        yield


@contextmanager
def single_threaded() -> Iterator[None]:
    """One thread for BLAS and OpenMP, so that the order of a sum is always the same."""
    pools = ThreadpoolController()
    # OpenBLAS has one limit for the process; OpenMP and MKL have one for each calling thread.
    with _BLAS.take(lambda: _kept_limit(pools.select(user_api="blas"))), pools.limit(limits=1):
        yield


@contextmanager
def _kept_limit(pool: ThreadpoolController) -> Iterator[None]:
    """A limit that any thread can end: threadpoolctl lets only the one that set it lift it."""
    is_set, may_end = threading.Event(), threading.Event()

    def keep() -> None:
        try:
            with pool.limit(limits=1):
                is_set.set()
                may_end.wait()
        finally:
            is_set.set()

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        is_set.wait()
        yield
    finally:
        may_end.set()
        keeper.join()
