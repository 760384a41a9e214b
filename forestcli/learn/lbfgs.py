"""Minimise a smooth, convex function. SciPy's would take longer to import than this to run."""

from collections import deque
from collections.abc import Callable

import numpy as np

from forestcli.arrays import Floats

_MOST_STEPS, _MEMORY, _MOST_HALVINGS = 300, 30, 30
_STEPS_PER_CURVATURE = 8

Solver = Callable[[Floats], Floats]  # divides a gradient by a rough curvature


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats]], solve: Solver) -> Floats:
    """Newton's step, with the curvature that the last moves and their changes of gradient imply."""
    direction, shares = -gradient, []
    for move, change in reversed(history):
        shares.append(np.vdot(move, direction) / np.vdot(move, change))
        direction = direction - shares[-1] * change
    direction = solve(direction)
    if history:
        move, change = history[-1]
        direction = direction * np.vdot(move, change) / np.vdot(change, solve(change))
    for move, change in history:
        direction = direction + move * (
            shares.pop() - np.vdot(change, direction) / np.vdot(move, change)
        )
    return direction


def minimum(
    value_and_gradient: Callable[[Floats], tuple[float, Floats]],
    solver_at: Callable[[Floats], Solver],
    point: Floats,
    tolerance: float,
) -> Floats:
    """By L-BFGS, until a step gains less than this share of the value."""
    value, gradient = value_and_gradient(point)
    history: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
    for step in range(_MOST_STEPS):
        if step % _STEPS_PER_CURVATURE == 0:
            solve = solver_at(point)
        move = _direction(gradient, history, solve)
        for _ in range(_MOST_HALVINGS):
            new_value, new_gradient = value_and_gradient(point + move)
            if new_value <= value + 1e-4 * np.vdot(gradient, move):
                break
            move = move / 2
        else:
            break
        point, change = point + move, new_gradient - gradient
        if value - new_value <= tolerance * abs(value) or np.vdot(move, change) <= 0:
            break
        history.append((move, change))
        value, gradient = new_value, new_gradient
    return point
