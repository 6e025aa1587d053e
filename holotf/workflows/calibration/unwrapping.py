"""Fits a smooth, unwrapped phase to a complex beam."""

import numpy as np

MODE_COUNT = 9  # along each axis
REGULARISATION = 1e-7  # constrains the modes that depend only on a dark part of the panel


def fit_smooth_phase(beam: np.ndarray, y_modes: np.ndarray, x_modes: np.ndarray) -> np.ndarray:
    """Return the smooth phase φ that minimises Σ |s| (Δφ − arg s)², where s = beam[k + 1] × conj(beam[k]).

    The sum is over adjacent samples along both axes. Phase differences need no unwrapping.

    Args:
        beam: The complex field, as (rows, columns).
        y_modes: The basis along y, as (rows, mode). The first MODE_COUNT modes are used.
        x_modes: The basis along x, as (columns, mode).

    Returns:
        Radians, as (rows, columns).
    """
    y_modes, x_modes = y_modes[:, :MODE_COUNT], x_modes[:, :MODE_COUNT]
    normal, right_hand_side = [], []
    for steps, rows, columns in (
        (beam[1:] * beam[:-1].conj(), np.diff(y_modes, axis=0), x_modes),
        (beam[:, 1:] * beam[:, :-1].conj(), y_modes, np.diff(x_modes, axis=0)),
    ):
        normal.append(np.einsum("yi,yk,yx,xj,xl->ijkl", rows, rows, abs(steps), columns, columns, optimize=True))
        right_hand_side.append(rows.T @ (abs(steps) * np.angle(steps)) @ columns)
    shape = right_hand_side[0].shape
    matrix = np.sum(normal, axis=0).reshape(right_hand_side[0].size, -1)
    matrix += REGULARISATION * matrix.max() * np.eye(len(matrix))
    phase = y_modes @ np.linalg.solve(matrix, np.sum(right_hand_side, axis=0).ravel()).reshape(shape) @ x_modes.T
    return phase + np.angle(np.sum(beam * abs(beam) * np.exp(-1j * phase)))
