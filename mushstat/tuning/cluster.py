"""Working with Dask: sending what all tasks need once, and answering its trial calls."""

import inspect
import traceback
from typing import TypeVar, cast

import pandas as pd
from joblib.parallel import get_active_backend

from mushstat.process import library_warnings

T = TypeVar("T")


def share(value: T) -> T:
    """An argument that tasks receive as `value`: itself, or a future under joblib's Dask backend.

    It is submitted, not scattered, so that the scheduler can restore it if a worker is lost.
    """
    client = getattr(get_active_backend(prefer="threads")[0], "client", None)
    if client is None:
        return value
    with library_warnings(ignore="Sending large graph"):
        return cast("T", client.submit(_Parcel(value), pure=False))


def without_made_up_rows(new: object) -> object:
    """`new`, emptied if it is the rows that ``map_partitions`` invents to learn a result's type.

    Their labels are none that a model has seen.
    """
    if isinstance(new, pd.DataFrame) and len(new) == 2:
        for caller, _ in traceback.walk_stack(inspect.currentframe()):
            if caller.f_code.co_name == "emulate" and caller.f_globals["__name__"].startswith(
                "dask."
            ):
                return new.iloc[:0]
    return new


class _Parcel:
    """A task that returns its contents, which Dask would otherwise search for other tasks."""

    def __init__(self, contents: object) -> None:
        self.contents = contents

    def __call__(self) -> object:
        return self.contents
