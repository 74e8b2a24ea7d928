"""How kernels are compiled, and the notice that compiling has begun."""

import hashlib
import operator
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, cgutils, event
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

# Without reference counting, loops over arrays run several times faster; kernels cannot allocate.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

_SOURCE_HASH = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """numba's cache, which goes stale when any kernel's source changes.

    numba stamps a function with its own file alone, though its code holds all that it calls.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = caching.IndexDataCacheFile(
            self.cache_path, self._impl.filename_base, source_stamp=_SOURCE_HASH
        )


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk.

    Call it with one set of argument types: each further set is compiled anew.
    """
    if numba.config.DISABLE_JIT:  # Compiled code wraps round and divides by 0 in silence.
        return np.errstate(all="ignore")(function)
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled._cache = _Cache(function)
    return cast("F", compiled)


def step(function: F) -> F:
    """Compile a function that only kernels call; with no Python wrapper it compiles sooner."""
    options = {**_OPTIONS, "no_cpython_wrapper": True}
    return cast("F", numba.njit(forceinline=True, **options)(function))


def record(fields: list[tuple[str, Any]]) -> np.dtype[Any]:
    """A structured type whose fields are attributes, in Python as they are in compiled code."""
    return np.dtype((np.record, fields))


def _instruction(in_python: Callable[..., Any]) -> Callable[[Any], Callable[..., Any]]:
    """Define an LLVM instruction, and what stands for it under ``NUMBA_DISABLE_JIT``."""
    return lambda typer: in_python if numba.config.DISABLE_JIT else intrinsic(typer)


@_instruction(operator.add)
def add_in_any_order(context: Any, total: Any, term: Any) -> Any:
    """An addition that the compiler may regroup, so that a sum compiles to vector code."""
    signature = numba.float64(numba.float64, numba.float64)
    return signature, lambda context, builder, _, terms: builder.fadd(*terms, flags=["reassoc"])


@_instruction(lambda word: int(word).bit_count())
def count_bits(context: Any, word: Any) -> Any:
    """The number of ones in a uint64."""
    return numba.int64(numba.uint64), lambda context, builder, _, words: builder.ctpop(*words)


@_instruction(lambda word: np.uint64((int(word) & -int(word)).bit_length() - 1))
def trailing_zeros(context: Any, word: Any) -> Any:
    """The place of the lowest one in a uint64 that is not 0."""

    def generate(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        return builder.cttz(*words, cgutils.false_bit)

    return numba.uint64(numba.uint64), generate


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the pause on the first run, once in a process."""

    given = False

    def on_start(self, started: Any) -> None:
        compiled = started.data["dispatcher"]
        if not self.given and str(compiled.__module__).startswith(f"{__package__}."):
            self.given = True
            is_kept = compiled.stats.cache_path is not None
            sequel = "later runs skip this" if is_kept else "set NUMBA_CACHE_DIR to keep the result"
            print(f"mushstat: compiling for this machine; {sequel}.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
