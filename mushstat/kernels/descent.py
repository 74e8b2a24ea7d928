"""Coordinate descent on a quadratic with a lasso penalty, hastened by conjugate gradients.

Sweeps find which coefficients are zero. Between sweeps, conjugate gradients solve for the others,
which sweeps alone do slowly where columns are correlated.
"""

import math
from typing import NamedTuple

from mushstat.arrays import Floats, Ints
from mushstat.kernels.compiling import add_in_any_order, kernel, step
from mushstat.kernels.sparse import Sparse

# Keeps a step finite along aliased or separating columns. It does not move the optimum.
DAMPING = 1e-12


class Hessian(NamedTuple):
    """The matrix ``pull @ push.T + updates @ diag(signs) @ updates.T``.

    Only the first ``len(signs)`` columns of `updates` count. A vector's *image* is its product
    with `push`, then with the signed `updates`. From it, any entry of the whole product is cheap.
    The columns in each sparse row are sorted.
    """

    push: Sparse
    pull: Sparse
    updates: Floats
    signs: Floats
    diagonal: Floats


class Quadratic(NamedTuple):
    """``gradient'd + d'Hd / 2 + ridge'b^2 / 2 + lasso'|b|``, where b is `start` plus d."""

    start: Floats
    gradient: Floats
    lasso: Floats
    ridge: Floats


class Scratch(NamedTuple):
    """Buffers: two images, then five with a place for each coordinate."""

    image: Floats
    turned: Floats
    free: Ints
    stiffness: Floats
    residual: Floats
    direction: Floats
    product: Floats


@step
def _is_run(columns: Ints, start: int, stop: int) -> bool:
    """Whether a row's columns are many and unbroken, so that they need no looking up."""
    length = int(stop - start)
    return length > 8 and int(columns[int(stop) - 1] - columns[start]) == length - 1


@step
def _push(hessian: Hessian, coordinate: int, amount: float, image: Floats) -> None:
    """Change the image as its vector moves along one coordinate."""
    updates, tail = hessian.updates[coordinate], image[len(image) - hessian.updates.shape[1] :]
    for update in range(len(hessian.signs)):
        tail[update] += amount * hessian.signs[update] * updates[update]
    starts, columns, values = hessian.push
    start, stop = starts[coordinate], starts[coordinate + 1]
    if _is_run(columns, start, stop):
        run, line = image[columns[start] :], values[start:stop]
        for entry in range(len(line)):
            run[entry] += amount * line[entry]
    else:
        for entry in range(start, stop):
            image[columns[entry]] += amount * values[entry]


@step
def _pull(hessian: Hessian, coordinate: int, image: Floats) -> float:
    """One entry of the Hessian's product with the vector that has this image."""
    updates, tail = hessian.updates[coordinate], image[len(image) - hessian.updates.shape[1] :]
    total = 0.0
    for update in range(len(hessian.signs)):
        total = add_in_any_order(total, updates[update] * tail[update])
    starts, columns, values = hessian.pull
    start, stop = starts[coordinate], starts[coordinate + 1]
    if _is_run(columns, start, stop):
        run, line = image[columns[start] :], values[start:stop]
        for entry in range(len(line)):
            total = add_in_any_order(total, line[entry] * run[entry])
    else:
        for entry in range(start, stop):
            total += values[entry] * image[columns[entry]]
    return total


@step
def _slope(hessian: Hessian, problem: Quadratic, point: Floats, image: Floats, j: int) -> float:
    """The slope along a coordinate of everything but the lasso."""
    penalties = problem.ridge[j] * point[j] + DAMPING * (point[j] - problem.start[j])
    return float(problem.gradient[j] + _pull(hessian, j, image) + penalties)


@step
def _sweep(hessian: Hessian, problem: Quadratic, point: Floats, scratch: Scratch) -> float:
    """Minimise along each coordinate not held at zero at the start; the moves' squared size."""
    moved = 0.0
    for j in range(len(point)):
        if problem.start[j] == 0 and abs(problem.gradient[j]) < problem.lasso[j]:
            continue
        stiffness = scratch.stiffness[j]
        target = stiffness * point[j] - _slope(hessian, problem, point, scratch.image, j)
        excess = abs(target) - problem.lasso[j]
        best = math.copysign(excess, target) / stiffness if excess > 0 else 0.0
        if best != point[j]:
            _push(hessian, j, best - point[j], scratch.image)
            moved += stiffness * (best - point[j]) * (best - point[j])
            point[j] = best
    return moved


@step
def _list_free(hessian: Hessian, problem: Quadratic, point: Floats, scratch: Scratch) -> int:
    """List the coordinates that the lasso does not hold at zero, with their downhill slopes."""
    n_free = 0
    for j in range(len(point)):
        if point[j] != 0 or problem.lasso[j] == 0:
            slope = _slope(hessian, problem, point, scratch.image, j)
            slope += math.copysign(problem.lasso[j], point[j])
            scratch.free[n_free], scratch.residual[j], scratch.direction[j] = j, -slope, 0.0
            n_free += 1
    return n_free


@step
def _advance(
    hessian: Hessian, problem: Quadratic, point: Floats, scratch: Scratch, n_free: int, size: float
) -> bool:
    """Go to the minimum along the direction; False if a coefficient reaches zero first."""
    image, turned, free, _, residual, direction, product = scratch
    for slot in range(len(turned)):
        turned[slot] = 0.0
    for j in free[:n_free]:
        _push(hessian, j, direction[j], turned)
    curvature, room, blocking = 0.0, math.inf, -1
    for j in free[:n_free]:
        product[j] = _pull(hessian, j, turned) + (problem.ridge[j] + DAMPING) * direction[j]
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


@step
def _assess(problem: Quadratic, point: Floats) -> tuple[float, float]:
    """What the move gains if the loss is linear, and its longest part."""
    gain = longest = 0.0
    for j in range(len(point)):
        start, end = problem.start[j], point[j]
        gain += (problem.gradient[j] + problem.ridge[j] * (start + end) / 2) * (start - end)
        gain += problem.lasso[j] * (abs(start) - abs(end))
        longest = longest if longest > abs(start - end) else abs(start - end)
    return gain, longest


@kernel
def descend(
    hessian: Hessian,
    problem: Quadratic,
    point: Floats,
    scratch: Scratch,
    share: float,
    floor: float,
    budget: int,
) -> tuple[float, float]:
    """Move `point` from the start towards the minimum; return the gain and the longest move.

    It stops once a sweep moves by `share` of what the first did, or by `floor`, or after `budget`
    products with the Hessian. `scratch.image` must be zero.
    """
    for j in range(len(point)):
        scratch.stiffness[j] = abs(hessian.diagonal[j]) + problem.ridge[j] + DAMPING
    goal, spent = floor, 0
    while spent < budget:
        moved, spent = _sweep(hessian, problem, point, scratch), spent + 1
        if spent == 1:
            goal += share * moved
        if not moved > goal:
            break
        n_free, before, is_clear = _list_free(hessian, problem, point, scratch), 1.0, True
        while is_clear and spent < budget - 1:
            size = 0.0
            for j in scratch.free[:n_free]:
                size += scratch.residual[j] * scratch.residual[j] / scratch.stiffness[j]
            if size <= goal / 4:
                break
            for j in scratch.free[:n_free]:
                steepest = scratch.residual[j] / scratch.stiffness[j]
                scratch.direction[j] = steepest + size / before * scratch.direction[j]
            is_clear = _advance(hessian, problem, point, scratch, n_free, size)
            before, spent = size, spent + 1
    return _assess(problem, point)


@kernel
def add_updates(hessian: Hessian, move: Floats, change: Floats, image: Floats) -> bool:
    """Write BFGS's two updates, after which the Hessian's product with `move` is `change`.

    The first is to be added and the second taken away. False if the move shows no curvature.
    `image` must be zero.
    """
    updates, new = hessian.updates, len(hessian.signs)
    for j in range(len(move)):
        if move[j] != 0:
            _push(hessian, j, move[j], image)
    found = assumed = 0.0
    for j in range(len(move)):
        updates[j, new + 1] = _pull(hessian, j, image)
        found, assumed = found + move[j] * change[j], assumed + move[j] * updates[j, new + 1]
    if not found > 1e-6 * assumed > 0:
        return False
    for j in range(len(move)):
        added, removed = change[j] / math.sqrt(found), updates[j, new + 1] / math.sqrt(assumed)
        updates[j, new], updates[j, new + 1] = added, removed
        hessian.diagonal[j] += added * added - removed * removed
    return True
