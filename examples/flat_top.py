"""A 2 mm by 1 mm flat top from a beam profiler's frame: `python flat_top.py [FRAME]`. The default is simulated."""

import sys

import numpy as np

import holotf

FRAME_PITCH = 5.5  # µm


def simulate_frame() -> np.ndarray:
    """Return a uint16 frame of an off-centre elliptical beam, with a black level and shot noise."""
    y, x = np.indices((480, 640)) * FRAME_PITCH / 1000
    beam = np.exp(-2 * ((x - 1.9) / 0.7) ** 2 - 2 * ((y - 1.2) / 0.55) ** 2)
    return np.random.default_rng(0).poisson(100 + 3000 * beam).astype(np.uint16)


result = holotf.compute(
    shape="square",
    shape_size="2mm",
    shape_height="1mm",
    shape_centre=("0mm", "-3mm"),
    beam=sys.argv[1] if sys.argv[1:] else simulate_frame(),
    beam_pitch=FRAME_PITCH,
    size=(256, 256),
    pitch=8,
    wavelength=1064,
    focal_length=200,
    levels=256,
    algorithm="gs",
)
print(f"Simulated: {result.scores['rms_error']:.1%} RMS error, with {result.efficiency:.0%} of the light")
result.save("flat-top.png")
