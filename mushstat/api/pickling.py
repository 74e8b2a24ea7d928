"""Pickles that only the version of mushstat that wrote them will load."""

from typing import Any, Self

import mushstat
from mushstat.errors import MushstatError


class Versioned:
    """A result whose pickle starts with the version, which is checked before the rest is read."""

    def __new__(cls, *fields: Any, **named: Any) -> Self:
        """Refuse to make an empty result, which only a pickle without a version asks for."""
        if not (fields or named):
            raise _other_version("an earlier version of mushstat")
        return super().__new__(cls)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (mushstat.__version__, type(self)), vars(self)


def _restore(version: str, kind: type[Versioned]) -> Versioned:
    """An empty result for pickle to fill. Pickles name this function, so it must not move."""
    if version != mushstat.__version__:
        raise _other_version(f"mushstat {version}")
    return object.__new__(kind)


def _other_version(writer: str) -> MushstatError:
    return MushstatError(
        f"This pickle was written by {writer}, and this is {mushstat.__version__}, which could "
        "misread it. Fit the model again, or load it with the version that wrote it."
    )
