"""Lesson: gratings, lenses and apertures."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from holotf.api import replay
from holotf.bench import Bench
from holotf.bench.lens import compute_lens_phase, get_pixel_offsets
from holotf.charts import GREY, Curve, Picture
from holotf.io.images import enlarge_spots, render_field
from holotf.result import Result
from holotf.targets.text import FONT
from holotf.teaching.lessons.base import PANEL, SIDE, Demonstration, Lesson, Plot, create_choice

SCALES = (3, 4, 6, 8, 12, 16, 24, 32)
POSITIONS = np.arange(-SIDE, SIDE) / (2 * SIDE)  # far-field samples, in fractions of the field from its centre
APERTURE_SPAN = 32  # pixels of the panel that the picture of an aperture covers
MIN_RELATIVE_INTENSITY = 1e-4  # the plot's floor, as a fraction of the peak intensity
# Each element's (feature, factor). The feature lies at factor / scale of the field from the centre.
FEATURES = {"grating": ("spot", 1.0), "lens": ("square's edge", 1.0), "aperture": ("first dark ring", 1.22)}


def create_element_phase(kind: str, scale: int) -> np.ndarray:
    """Return radians, (1, rows, columns): a grating of period `scale` pixels, or a lens with that edge period."""
    turns = (
        get_pixel_offsets(SIDE) / scale if kind == "grating" else compute_lens_phase(PANEL.size, -2 / (SIDE * scale))
    )
    return (math.tau * (np.broadcast_to(turns, (1, SIDE, SIDE)) % 1)).astype(np.float32)


def _create_aperture(diameter: int) -> tuple[np.ndarray, np.ndarray]:
    """Return coordinates in pixels, and a disc on them. The grid is finer than the panel's, to keep the disc round."""
    x = get_pixel_offsets(SIDE) * APERTURE_SPAN / SIDE
    return x, np.hypot(x[:, None], x) <= diameter / 2


def compute_far_field(kind: str, scale: int) -> np.ndarray:
    """Return the far-field intensity of element `kind`, with `POSITIONS` along both y and x."""
    if kind != "aperture":
        return replay(create_element_phase(kind, scale), bench=Bench(PANEL))
    x, aperture = _create_aperture(scale)
    transform = np.cos(math.tau * np.outer(POSITIONS, x))  # the aperture is symmetric, so the sine terms cancel
    return (transform @ aperture @ transform.T) ** 2


def locate_feature(kind: str, cut: np.ndarray) -> float:
    """Return the feature's position on `cut`, a profile through the far field's centre, as a fraction of the field."""
    positions, intensity = POSITIONS[SIDE:], cut[SIDE:]
    if kind == "grating":
        return positions[intensity.argmax()]
    if kind == "lens":  # at the edge of a geometric shadow the intensity is a quarter
        illuminated = intensity / np.sinc(positions) ** 2
        return positions[np.argmax(illuminated < np.median(illuminated[illuminated > illuminated.max() / 4]) / 4)]
    return positions[np.argmax(np.diff(intensity) > 0)]


def _add_ruler(pixels: np.ndarray) -> np.ndarray:
    """Return the uint8 far field `pixels` with an axis along the bottom, and a faint grid line at each label."""
    ruler, side = Image.new("L", pixels.shape[::-1]), len(pixels)
    draw, font = ImageDraw.Draw(ruler), ImageFont.truetype(FONT, side // 18)
    for tenth in range(-4, 5):
        x = (0.5 + tenth / 10) * side
        if tenth % 2 == 0:
            draw.line((x, 0, x, 0.88 * side), 70, 2)
            draw.text((x, 0.95 * side), f"{tenth / 10:g}".replace("-", "−"), 255, font, "ms")
        draw.line((x, 0.97 * side, x, side), 255, 3)
    return np.maximum(pixels, np.asarray(ruler))


def build_demonstration(_: Sequence[Result], kind: str, scale: int) -> Demonstration:
    """Show element `kind`, its far field, and a profile with the feature's predicted position."""
    intensity, (feature, factor) = compute_far_field(kind, scale), FEATURES[kind]
    cut, predicted = intensity[SIDE] / intensity[SIDE].max(), factor / scale
    if is_logarithmic := kind == "aperture":
        panel = Picture(f"The hole, in {APERTURE_SPAN} pixels", _create_aperture(scale)[1])
        field = Picture("Far field, logarithmic", _add_ruler(render_field(intensity, logarithmic=True)))
    else:
        panel, spot = Picture("Phase", create_element_phase(kind, scale)[0] / math.tau), kind == "grating"
        enlarged = enlarge_spots(intensity) if spot else None
        field = Picture("Far field", _add_ruler(render_field(intensity if enlarged is None else enlarged)))
    lines = [
        Curve("Simulated", POSITIONS.tolist(), cut.clip(MIN_RELATIVE_INTENSITY).tolist()),
        Curve(f"{factor:g}/{scale}", [predicted] * 2, [MIN_RELATIVE_INTENSITY, 1], GREY, "dash"),
    ]
    return Demonstration(
        [panel, field],
        f"Theory puts the {feature} at {factor:g}/{scale} = {predicted:.3f} of the field from its centre; "
        f"the simulation has it at {locate_feature(kind, cut):.3f}.",
        [Plot(lines, "Across the field, from its centre", "Intensity", "y" if is_logarithmic else "")],
    )


LESSON = Lesson(
    title="Gratings, lenses and apertures",
    text="Far from the panel, the light is the Fourier transform of the light on it. A phase that rises to the right "
    "moves the spot to the right, and finer fringes move it further. A lens is a grating whose fringes grow finer "
    "outwards, so each part of it lights its own part of the screen. A smaller aperture gives a wider spot.",
    formulas=(r"R(u,v)=\iint A\,e^{i\varphi}\,e^{-2\pi i(ux+vy)}\,dx\,dy",),
    exercise="Halve the scale. What becomes of each far field?",
    answer="It doubles: the spot, the square's edge and the dark ring all lie twice as far from the centre.",
    controls={
        "kind": create_choice("Element", "What the panel shows.", FEATURES, "lens"),
        "scale": create_choice("Scale, pixels", "The period, the finest fringe, or the diameter.", SCALES, 6),
    },
    show=build_demonstration,
)
