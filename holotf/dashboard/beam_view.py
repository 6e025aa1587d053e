"""A measured beam as holotf understands it."""

import numpy as np
import streamlit as st
from PIL import Image, ImageDraw

from holotf.bench import Bench
from holotf.bench.profile import compute_centroid, compute_diameters
from holotf.charts import COLOURS
from holotf.dashboard.controls import plain
from holotf.dashboard.session import session
from holotf.io.images import resize_picture, to_uint8

WIDTH, BORDER = 400, 16  # pixels


def beam_view(bench: Bench) -> None:
    picture, (across, down) = session().remember(("beam view", bench), lambda: _drawn(bench))
    width, height = (pixels * bench.slm.pitch * 1e-3 for pixels in bench.slm.size)
    with st.container(key="beam_view"):
        st.image(picture, width="stretch")
        sizes = f"Diameters (D4σ) of the light on the panel: {across:.2f} × {down:.2f} mm."
        st.caption(plain(f"{sizes} The outline is the panel, {width:.1f} × {height:.1f} mm."))


def _drawn(bench: Bench) -> tuple[Image.Image, tuple[float, float]]:
    """Return the intensity within the panel's outline, with an ellipse of its diameters, and those in mm."""
    intensity, slm = np.square(bench.illumination), bench.slm
    scale = WIDTH / max(slm.size)
    size = max(1, round(slm.size[0] * scale)), max(1, round(slm.size[1] * scale))
    sheet = Image.new("RGB", (size[0] + 2 * BORDER, size[1] + 2 * BORDER))
    sheet.paste(Image.fromarray(to_uint8(resize_picture(intensity / intensity.max(), size))), (BORDER, BORDER))
    millimetres = compute_diameters(intensity, slm.pitch)
    centre = BORDER + scale * (np.array(compute_centroid(intensity)) + 0.5)
    radii = scale * np.array(millimetres) * 500 / slm.pitch
    draw = ImageDraw.Draw(sheet)
    draw.rectangle((BORDER - 2, BORDER - 2, BORDER + size[0] + 1, BORDER + size[1] + 1), None, COLOURS[0], 2)
    draw.ellipse((*(centre - radii), *(centre + radii)), None, COLOURS[1], 2)
    return sheet, millimetres
