"""Simulating a hologram file, from holotf or from elsewhere."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from holotf import api
from holotf.bench import PRESETS, Bench, Slm, geometry
from holotf.bench.precedence import assemble_bench
from holotf.dashboard import browser, choices, loading
from holotf.dashboard.beam_view import beam_view
from holotf.dashboard.controls import CONTROLS, REPLAY_LIGHT, REPLAY_PANELS, plain, set_values, value
from holotf.dashboard.field_view import FIELD_SIDE, whole_field
from holotf.dashboard.session import session
from holotf.dashboard.widgets import (
    attachment,
    button,
    errors_shown,
    number_or_none,
    remarks,
    select,
    switch,
    typed_number,
    uploader,
)
from holotf.errors import HolotfError
from holotf.execution import get_shared_scheduler
from holotf.storage.holograms import Hologram, load_hologram


def page() -> None:
    st.header("Replay a hologram")
    uploader(
        "A hologram from holotf or from anywhere else: an image, radians as .npy or .npz, a Santec CSV or a .zip",
        "Black and white are 0 and π, grey spans 2π, and colour is 24 binary frames.",
        "replay_upload",
        loading.hologram,
    )
    hologram, source, upload = None, Bench(Slm.simulated()), value("replayed")
    with errors_shown():
        if upload:
            file = upload.read()
            loaded = session().remember(("hologram", upload), lambda: load_hologram(file))
            source, hologram = _source(loaded), loaded
    with st.sidebar:
        _light(source, hologram.distance if hologram else math.inf, bool(hologram and hologram.colours))
    if hologram:
        with errors_shown("replay_"), st.spinner("Simulating"):
            _field(hologram, upload.name, source)


def _source(hologram: Hologram) -> Bench:
    """Return the bench that the fields start from."""
    chosen = value("replay_panel")
    if chosen != "bench":
        return session().remember((hologram, chosen), lambda: assemble_bench(hologram.bench, {"slm": _preset(chosen)}))
    bench = choices.bench()
    if bench.slm.is_simulated and bench.slm.size != hologram.size:  # its light suits a hologram of any size
        return session().remember((hologram, bench), lambda: replace(bench, slm=replace(bench.slm, size=hologram.size)))
    return bench


def _preset(chosen: str) -> str | None:
    return chosen if chosen in PRESETS else None


def _light(source: Bench, distance: float, in_colour: bool) -> None:
    """Each field shows the source's value until another is typed."""

    def field(name: str, own: float | None, empty: str, cleared: float | None = math.inf) -> None:
        control = f"replay_{name}"
        shown = value(control) or own

        def take(new: float | None) -> None:
            set_values(**{control: cleared if new is None else new})

        typed_number(control, CONTROLS[control][0], None if shown == math.inf else shown, take, empty)

    select("replay_panel", REPLAY_PANELS, then=partial(set_values, **dict.fromkeys(REPLAY_LIGHT)))
    if not in_colour:
        field("wavelength", source.wavelength, "", None)
    field("pitch", source.slm.pitch, "", None)
    field("distance", distance, "far field")
    if not value("replay_beam"):
        field("waist", source.waist, "uniform" if source.beam is None or value("replay_waist") else "as measured")
    field("iris", source.iris, "none")
    field("focal_length", source.focal_length, "no lens", None)
    attachment("replay_beam", "replay_beam_file", partial(loading.beam, "replay_beam"))
    if value("replay_beam"):
        number_or_none("replay_beam_pitch", "covers the panel")
    with suppress(HolotfError):  # the page says what is wrong
        if (bench := _lit(source)).beam is not None:
            beam_view(bench)
    switch("log")


def _lit(source: Bench) -> Bench:
    """Return the source with what has been typed or uploaded in place of its own light."""
    frame = value("replay_beam")
    names = "wavelength", "pitch", "iris", "focal_length", "beam_pitch" if frame else "waist"
    typed: dict[str, Any] = {name: value(f"replay_{name}") for name in names}

    def lit() -> Bench:
        if frame:  # it has been read and cleaned already
            beam = {"waist": None, "beam": frame.read(), "beam_pitch": typed["beam_pitch"], "beam_centre": None}
            return assemble_bench(replace(source, **beam), typed)
        return assemble_bench(source, typed)

    return session().remember((source, frame, *typed.items()), lit)


def _in_colour(hologram: Hologram, lit: Bench) -> Hologram:
    """Return it with the side bar's light for every colour, each at its own wavelength."""
    if lit.slm.encoding != hologram.bench.slm.encoding or lit.slm.size != hologram.size:
        raise HolotfError("A colour hologram is replayed on its own panel: choose What the file says, under Made for.")
    if all(value(name) is None for name in REPLAY_LIGHT):
        return hologram
    own = (
        replace(lit, wavelength=each.bench.wavelength, calibration=each.bench.calibration) for each in hologram.colours
    )
    return replace(hologram, colours=tuple(map(Hologram.with_bench, hologram.colours, own)))


def _download(hologram: Hologram, bench: Bench) -> None:
    image, notices = hologram.encode_for_bench(bench)
    session().notices += [" ".join(notices)] if notices else []
    browser.download("encoded.png", hologram.with_bench(bench).encode_file(image, ".png"))


def _field(hologram: Hologram, name: str, source: Bench) -> None:
    bench, distance = _lit(source), value("replay_distance") or hologram.distance
    lit = session().remember(
        (hologram, bench, "lit"),
        lambda: _in_colour(hologram, bench) if hologram.colours else hologram.with_bench(bench),
    )
    reading = session().remember(("reading", hologram, bench), lambda: hologram.describe_decoding(bench))
    simulate = partial(api.replay, lit, distance=distance, side=FIELD_SIDE)
    light = session().remember(("replay", hologram, bench, distance), lambda: get_shared_scheduler().call(simulate))
    origin = "" if hologram.has_bench else " The file does not say what it was made for: check the side bar."
    st.markdown(f"The whole replay field of **{plain(name.strip())}**")
    screen = "in the far field" if distance == math.inf else f"{distance:g} m away"
    st.caption(plain(f"Read as {reading}, for {bench}, {screen}.{origin}"))
    remarks(hologram.warnings)
    if isinstance(hologram.content, np.ndarray):
        about = "This phase as the calibrated pixels of the panel under **Made for**."
        button(
            "Download for that panel",
            partial(_download, lit if lit.colours else hologram, bench),
            help=about,
            icon=":material/download:",
        )
    whole_field(light, "replayed", geometry.compute_field_width(bench, distance))
