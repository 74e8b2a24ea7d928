"""How kernels are compiled, and the notice that compiling has begun."""

import hashlib
import operator
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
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
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled._cache = _Cache(function)
    return cast("F", compiled)


def step(function: F) -> F:
    """Compile a function that only kernels call; with no Python wrapper it compiles sooner."""
    options = {**_OPTIONS, "no_cpython_wrapper": True}
    return cast("F", numba.njit(forceinline=True, **options)(function))


@intrinsic  # type: ignore[untyped-decorator]
def _regroupable_add(context: Any, total: Any, term: Any) -> Any:
    """An addition that the compiler may regroup, so that a sum compiles to vector code."""
    signature = numba.float64(numba.float64, numba.float64)
    return signature, lambda context, builder, _, terms: builder.fadd(*terms, flags=["reassoc"])


# Under NUMBA_DISABLE_JIT the kernels run as Python, which cannot call an intrinsic.
add_in_any_order = operator.add if numba.config.DISABLE_JIT else _regroupable_add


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
