"""Sending what every task needs to a Dask cluster once, rather than with each task."""

from typing import TypeVar, cast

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


class _Parcel:
    """A task that returns its contents, which Dask would otherwise search for other tasks."""

    def __init__(self, contents: object) -> None:
        self.contents = contents

    def __call__(self) -> object:
        return self.contents
