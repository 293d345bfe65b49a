"""L-BFGS for a batch of independent problems, one along each entry of the first axis."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

MEMORY = 8

# The loss of each problem, and a function that gives the gradient if the point is accepted.
Evaluation = tuple[Tensor, Callable[[], Tensor]]
# From a point and a direction, a function that evaluates steps of any lengths along it.
Line = Callable[[Tensor, Tensor], Callable[[Tensor], Evaluation]]


def dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(tuple(range(1, first.ndim)), keepdim=True)


def minimise(
    line: Line,
    start: Tensor,
    precondition: Callable[[Tensor], Tensor],
    steps: int,
    tolerance: float,
    on_step: Callable[[float], Any] = lambda done: None,
) -> Tensor:
    """Stop when no problem gains more than `tolerance` times its loss in a step."""
    point = start
    loss, gradient_at = line(point, torch.zeros_like(point))(dot(point, point) * 0)
    gradient = gradient_at()
    history: list[tuple[Tensor, Tensor]] = []
    for at in range(steps):
        on_step(at / steps)
        direction = _direction(gradient, history, precondition)
        along, slope, length = (
            line(point, direction),
            dot(gradient, direction),
            torch.ones_like(loss),
        )
        for _ in range(12):
            new_loss, gradient_at = along(length)
            if (enough := new_loss <= loss + 1e-6 * loss.abs() + 1e-4 * length * slope).all():
                break
            length = length.where(enough, length * 0.3)
        new_gradient, step = gradient_at(), length * direction
        point = point + step
        if (loss - new_loss <= tolerance * loss.abs()).all():
            break
        convex = dot(step, new_gradient - gradient) > 1e-10  # any other pair would mislead
        history = [*history[1 - MEMORY :], (step * convex, (new_gradient - gradient) * convex)]
        loss, gradient = new_loss, new_gradient
    return point


def _direction(
    gradient: Tensor, history: list[tuple[Tensor, Tensor]], precondition: Callable[[Tensor], Tensor]
) -> Tensor:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
    curvatures = [dot(step, change).clamp(min=1e-12) for step, change in history]
    direction, alphas = -gradient, []
    for (step, change), curvature in zip(history[::-1], curvatures[::-1], strict=True):
        alphas.append(dot(step, direction) / curvature)
        direction.addcmul_(alphas[-1], change, value=-1)
    direction = precondition(direction)
    if history:
        change = history[-1][1]
        size = dot(change, precondition(change))
        direction *= (curvatures[-1] / size).where(size > 0, 1)
    for (step, change), curvature in zip(history, curvatures, strict=True):
        direction.addcmul_(alphas.pop() - dot(change, direction) / curvature, step)
    return direction
