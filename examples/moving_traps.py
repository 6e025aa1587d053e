"""Five traps orbit a vortex, and each oscillates along z."""

import numpy as np

import holotf


def place_traps(turn: float) -> list[holotf.Spot]:
    """Return the central vortex and five traps on a ring that is rotated by `turn` radians."""
    angles = turn + np.arange(5) * 2 * np.pi / 5
    ring = [holotf.Spot(f"{2 * np.cos(a)}mm", f"{2 * np.sin(a) - 4}mm", z=f"{10 * np.sin(2 * a)}mm") for a in angles]
    return [holotf.Spot("0mm", "-4mm", charge=2), *ring]


tables = [place_traps(turn) for turn in np.arange(8) * 0.01]
bench = {"size": (256, 256), "levels": 256, "pitch": 8, "wavelength": 1064, "focal_length": 200}
for step, result in enumerate(holotf.sequence(tables, algorithm="gs", **bench)):
    print(f"Step {step}: powers {result.spot_powers.round(3)}, phases {result.spot_phases.round(2)}")
    result.save(f"step-{step:02}.png")
