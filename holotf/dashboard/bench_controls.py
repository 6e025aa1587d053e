"""The side bar's folds for a panel's calibration and a bench's measured faults."""

import math
from contextlib import suppress

import streamlit as st

from holotf.dashboard import browser, choices, loading
from holotf.dashboard.controls import ZERNIKE, value
from holotf.dashboard.widgets import (
    attachment,
    bound,
    button,
    number,
    number_or_none,
    remarks,
    slider,
    switch,
    uploader,
)
from holotf.errors import HolotfError

WAVES = 2.0  # the reach of a Zernike term's slider, unless a bench file has set more


def calibration() -> None:
    about = "A panel with its light and calibration, as saved here."
    uploader("Load a bench", about, "bench_file", loading.bench)
    if (slm := choices.panel()).is_simulated:
        st.caption("Choose a real panel, or a custom one with an encoding, to calibrate it and save it as a bench.")
        return
    if value("panel") == "custom":
        bound(st.text_input, "panel_label")
    attachment("flatness", "flatness_file", loading.flatness)
    if value("flatness"):
        number_or_none("flatness_2pi", "found from its jumps, if any")
    if not slm.has_binary_pixels:
        if value("panel") == "custom":
            number_or_none("panel_levels", "all")
        if not value("response"):
            number_or_none("grey_2pi", "full range")
        attachment("lut", "lut_file", loading.lut)
        if value("lut"):
            number_or_none("lut_range", "found from its values, if clear")
        attachment("response", "response_file", loading.response)
    with suppress(HolotfError):  # the page says what is wrong
        remarks(choices.bench().calibration.iterate_warnings(slm))
    if value("flatness") or not slm.has_binary_pixels:
        switch("negate")
    switch("mirror_x")
    switch("mirror_y")
    about = "Load it here again, or on the command line."
    button("Save this bench", lambda: browser.download("bench.json", choices.bench_file()), help=about)


def wavefront_and_crosstalk() -> None:
    st.caption("Turn each until the picture on the wall is sharpest, with **Follow new results** on the SLM page.")
    for control in ZERNIKE.values():
        reach = max(WAVES, float(math.ceil(abs(value(control)))))
        slider(control, min_value=-reach, max_value=reach, step=0.02)
    if not choices.panel().switches_amplitude:
        number_or_none("crosstalk", "not stated")
    if number("unmodulated", step=0.01):
        number("unmodulated_phase")
