"""Coordinate descent on a quadratic with a lasso penalty, hastened by conjugate gradients.

Sweeps find which coefficients are zero. Between sweeps, conjugate gradients solve for the others,
which sweeps alone do slowly where columns are correlated.
"""

import math
from typing import Any, NamedTuple

from numba import types
from numba.extending import intrinsic

from mushstat.arrays import Floats, Ints
from mushstat.kernels.compiling import kernel, step


class Sparse(NamedTuple):
    """CSR rows with sorted columns. Positions are uint32: numba need not check their sign."""

    starts: Ints
    columns: Ints
    values: Floats


class Hessian(NamedTuple):
    """The matrix ``pull @ push.T + updates @ diag(signs) @ updates.T``.

    Only the first ``len(signs)`` columns of `updates` count. A vector's *image* is its product
    with `push`, then with the signed `updates`. From it, any entry of the whole product is cheap.
    """

    push: Sparse
    pull: Sparse
    updates: Floats
    signs: Floats


class Quadratic(NamedTuple):
    """``gradient'd + d'Hd / 2 + ridge'b^2 / 2 + lasso'|b|``, where b is the start plus d.

    `diagonal` is that of H plus `ridge`. Only the coordinates in `movable` change.
    """

    gradient: Floats
    diagonal: Floats
    lasso: Floats
    ridge: Floats
    movable: Ints


class Scratch(NamedTuple):
    """Buffers: two images, then four with a place for each coordinate."""

    image: Floats
    turned: Floats
    free: Ints
    residual: Floats
    direction: Floats
    product: Floats


@intrinsic  # type: ignore[untyped-decorator]
def _add_in_any_order(context: Any, total: Any, term: Any) -> Any:
    """An addition that the compiler may regroup, so that a sum compiles to vector code."""
    signature = types.float64(types.float64, types.float64)
    return signature, lambda context, builder, _, terms: builder.fadd(*terms, flags=["reassoc"])


@step
def _is_run(columns: Ints) -> bool:
    """Whether sorted columns are many and unbroken, so that they need no looking up."""
    return len(columns) > 8 and int(columns[-1] - columns[0]) == len(columns) - 1


@step
def _push(hessian: Hessian, coordinate: int, amount: float, image: Floats) -> None:
    """Change the image as its vector moves along one coordinate."""
    updates, tail = hessian.updates[coordinate], image[len(image) - hessian.updates.shape[1] :]
    for update in range(len(hessian.signs)):
        tail[update] += amount * hessian.signs[update] * updates[update]
    start, stop = hessian.push.starts[coordinate], hessian.push.starts[coordinate + 1]
    columns, values = hessian.push.columns[start:stop], hessian.push.values[start:stop]
    if _is_run(columns):
        run = image[columns[0] :]
        for entry in range(len(values)):
            run[entry] += amount * values[entry]
    else:
        for entry in range(len(values)):
            image[columns[entry]] += amount * values[entry]


@step
def _pull(hessian: Hessian, coordinate: int, image: Floats) -> float:
    """One entry of the Hessian's product with the vector that has this image."""
    updates, tail = hessian.updates[coordinate], image[len(image) - hessian.updates.shape[1] :]
    total = 0.0
    for update in range(len(hessian.signs)):
        total = _add_in_any_order(total, updates[update] * tail[update])
    start, stop = hessian.pull.starts[coordinate], hessian.pull.starts[coordinate + 1]
    columns, values = hessian.pull.columns[start:stop], hessian.pull.values[start:stop]
    if _is_run(columns):
        run = image[columns[0] :]
        for entry in range(len(values)):
            total = _add_in_any_order(total, values[entry] * run[entry])
    else:
        for entry in range(len(values)):
            total += values[entry] * image[columns[entry]]
    return total


@step
def _sweep(hessian: Hessian, problem: Quadratic, point: Floats, image: Floats) -> float:
    """Minimise along each coordinate in turn; return the moves' squared size."""
    moved = 0.0
    for j in problem.movable:
        slope = problem.gradient[j] + _pull(hessian, j, image) + problem.ridge[j] * point[j]
        target = problem.diagonal[j] * point[j] - slope
        excess = abs(target) - problem.lasso[j]
        best = math.copysign(excess, target) / problem.diagonal[j] if excess > 0 else 0.0
        if best != point[j]:
            _push(hessian, j, best - point[j], image)
            moved += problem.diagonal[j] * (best - point[j]) ** 2
            point[j] = best
    return moved


@step
def _list_free(hessian: Hessian, problem: Quadratic, point: Floats, scratch: Scratch) -> int:
    """List the coordinates that the lasso does not hold at zero, with their downhill slopes."""
    n_free = 0
    for j in problem.movable:
        if point[j] != 0 or problem.lasso[j] == 0:
            penalty = problem.ridge[j] * point[j] + math.copysign(problem.lasso[j], point[j])
            slope = problem.gradient[j] + _pull(hessian, j, scratch.image) + penalty
            scratch.free[n_free], scratch.residual[j], scratch.direction[j] = j, -slope, 0.0
            n_free += 1
    return n_free


@step
def _advance(
    hessian: Hessian, problem: Quadratic, point: Floats, scratch: Scratch, n_free: int, size: float
) -> bool:
    """Go to the minimum along the direction; False if a coefficient reaches zero first."""
    image, turned, free, residual, direction, product = scratch
    for slot in range(len(turned)):
        turned[slot] = 0.0
    for j in free[:n_free]:
        _push(hessian, j, direction[j], turned)
    curvature, room, blocking = 0.0, math.inf, -1
    for j in free[:n_free]:
        product[j] = _pull(hessian, j, turned) + problem.ridge[j] * direction[j]
        curvature += product[j] * direction[j]
        crosses = problem.lasso[j] > 0 and point[j] * direction[j] < 0
        if crosses and -point[j] / direction[j] < room:
            room, blocking = -point[j] / direction[j], j
    if not curvature > 0:
        return False
    is_clear = size / curvature < room
    length = size / curvature if is_clear else room
    for j in free[:n_free]:
        point[j] += length * direction[j]
        residual[j] -= length * product[j]
    for slot in range(len(image)):
        image[slot] += length * turned[slot]
    if not is_clear:
        point[blocking] = 0.0
    return is_clear


@kernel
def descend(
    hessian: Hessian,
    problem: Quadratic,
    point: Floats,
    scratch: Scratch,
    share: float,
    floor: float,
    budget: int,
) -> int:
    """Move `point` towards the minimum, and leave the move's image in `scratch.image` (zeroed).

    It stops once a sweep moves by `share` of what the first did, or by `floor`, or after `budget`
    products with the Hessian, and returns how many it took.
    """
    moved = _sweep(hessian, problem, point, scratch.image)
    goal, spent = share * moved + floor, 1
    while moved > goal and spent < budget:
        n_free, before, is_clear = _list_free(hessian, problem, point, scratch), 1.0, True
        while is_clear and spent < budget:
            size = 0.0
            for j in scratch.free[:n_free]:
                size += scratch.residual[j] ** 2 / problem.diagonal[j]
            if size <= goal / 4:
                break
            for j in scratch.free[:n_free]:
                steepest = scratch.residual[j] / problem.diagonal[j]
                scratch.direction[j] = steepest + size / before * scratch.direction[j]
            is_clear = _advance(hessian, problem, point, scratch, n_free, size)
            before, spent = size, spent + 1
        moved, spent = _sweep(hessian, problem, point, scratch.image), spent + 1
    return spent


@kernel
def multiply(hessian: Hessian, vector: Floats, image: Floats, product: Floats) -> None:
    """Write the Hessian's product with `vector`. `image` is a zeroed buffer."""
    for j in range(len(vector)):
        if vector[j] != 0:
            _push(hessian, j, vector[j], image)
    for j in range(len(vector)):
        product[j] = _pull(hessian, j, image)
