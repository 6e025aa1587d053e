"""Measuring the bench with a camera, and evening out what the measurement missed."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from holotf.bench import Bench
from holotf.bench.panel import format_size
from holotf.bench.pixels import encode_phase
from holotf.dashboard import bench_controls, browser, calibrating, choices, findings_view, making, projecting, sidebar
from holotf.dashboard.activity import activity_of, begin
from holotf.dashboard.calibrating import Opening
from holotf.dashboard.calibration_controls import SOURCES
from holotf.dashboard.controls import plain, value
from holotf.dashboard.session import session
from holotf.dashboard.stage import Exhibit
from holotf.dashboard.uploads import named
from holotf.dashboard.widgets import (
    bound,
    button,
    buttons,
    errors_shown,
    held,
    number,
    number_or_none,
    select,
    slider,
    uploader,
)
from holotf.errors import HolotfError
from holotf.execution import get_shared_scheduler
from holotf.io.directories import get_natural_sort_key
from holotf.result import Result
from holotf.storage.bundles import create_zip
from holotf.workflows.calibration.api import create_patterns
from holotf.workflows.calibration.pattern_files import encode_patterns
from holotf.workflows.calibration.patterns import PATTERN_COUNT, Patterns
from holotf.workflows.calibration.simulated import SimulatedBench

INTRODUCTION = (
    f"A camera at the replay field photographs {PATTERN_COUNT} patterns. From them holotf measures the beam, "
    "the wavefront, "
    "the panel's response and its crosstalk, and then designs through them."
)
SET_UP = (
    "Put the camera in the lens's focal plane. It must see the whole lit square of speckle, with about two pixels to "
    "each grain."
)


def page() -> None:
    with st.sidebar:
        _controls()
    st.header("Calibrate")
    st.markdown(INTRODUCTION)
    buttons("calibration_source", SOURCES, label_visibility="collapsed", width="content")
    with errors_shown():
        _calibration()
    with st.expander("Feedback: even out spots or a flat top"), errors_shown():
        _feedback()


def _is_simulated() -> bool:
    return value("calibration_source") == "simulated"


def _controls() -> None:
    if _is_simulated():
        buttons("classroom_encoding", {"grey": "8-bit", "1-bit": "Binary"})
        number("classroom_seed")
        return
    sidebar.panel()
    number_or_none("camera_window", "the default window")
    with st.expander("Bench and calibration"):
        bench_controls.calibration()


def _patterns() -> Patterns:
    bench, window = choices.bench(), value("camera_window")
    return session().remember((bench, window), lambda: create_patterns(bench, window))


def _camera(bench: Bench) -> Opening:
    if _is_simulated():
        return calibrating.simulated_camera(SimulatedBench(bench, value("classroom_seed")))
    return calibrating.connected_camera(bench)


def _calibration() -> None:
    source = value("calibration_source")
    if source == "simulated":
        st.markdown(
            f"A simulated {format_size(calibrating.CLASSROOM_SIZE)} panel with hidden faults, and a noisy camera."
        )
    elif source == "camera" and not projecting.allowed():
        st.info(projecting.NOT_ALLOWED.replace("projection is", "projection and the camera are"))
        return
    elif choices.panel().is_simulated:
        st.info("Choose your SLM under **Panel**, in the side bar.", icon=":material/arrow_back:")
        return
    elif source == "files":
        _files(_patterns())
    else:
        _connected(_patterns())
    ready = source != "files" or bool(session().photographs)
    if outcome := _activity("calibration", "Calibrate", _start_calibration, ready):
        findings_view.show(outcome)


def _files(patterns: Patterns) -> None:
    st.markdown(f"**1.** {SET_UP} Expose for the speckle, and let the zero order saturate.")
    st.markdown(f"**2.** Show each pattern on {plain(patterns.bench.slm.label)}, and photograph it.")
    with st.container(horizontal=True, vertical_alignment="center"):
        send = partial(browser.download, "patterns.zip")
        button(
            "Download the patterns",
            lambda: send(create_zip(encode_patterns(_patterns()).items())),
            icon=":material/download:",
        )
        if projecting.allowed():
            st.markdown("or project number", width="content")
            for k in range(1, PATTERN_COUNT + 1):
                button(str(k), partial(_project_pattern, k), key=f"calibration_pattern{k}")
    tab = session()
    with st.container(key="photographs"):
        label = f"**3.** Upload the {PATTERN_COUNT} photographs, named so that they sort in order."
        held(st.file_uploader, "photographs_file", [], _take_photographs, label=label, accept_multiple_files=True)
    if tab.photographs:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(plain(", ".join(sorted(tab.photographs, key=get_natural_sort_key))), width="stretch")
            button("Remove all", tab.photographs.clear, type="tertiary")


def _take_photographs(files: list[UploadedFile]) -> None:
    if len(session().photographs.keys() | {file.name for file in files}) > 2 * PATTERN_COUNT:
        raise HolotfError(f"That is too many photographs: give one for each of the {PATTERN_COUNT} patterns.")
    session().photographs |= {file.name: file.getvalue() for file in files}


def _project_pattern(number: int) -> None:
    patterns = _patterns()
    image, session().following = list(patterns.images.values())[number - 1], False
    projecting.put_up(Exhibit(f"calibration pattern {number}", lambda _: image, patterns.bench, is_hologram=False))


def _connected(patterns: Patterns) -> None:
    st.markdown(f"{SET_UP} The patterns go to {plain(patterns.bench.slm.label)}, where the **SLM** page sends them.")
    kind, which, settle, exposure = st.columns(4)
    with kind:
        select("camera")
    with which:
        bound(st.text_input, "camera_which", placeholder="the first")
    with settle:
        number("settle")
    with exposure:
        number_or_none("exposure", "automatic")


def _start_calibration() -> Iterator[Any]:
    if _is_simulated():
        bench = calibrating.classroom(value("classroom_encoding"))
        return calibrating.calibration(Patterns(bench), _camera(bench), SimulatedBench(bench, value("classroom_seed")))
    patterns, kept = _patterns(), session().photographs
    if value("calibration_source") == "files":
        return calibrating.calibration(
            patterns, [named(kept[n], n) for n in sorted(kept, key=get_natural_sort_key)], None
        )
    return calibrating.calibration(patterns, _camera(patterns.bench), None)


def _activity(kind: str, label: str | None, steps: Callable[[], Iterator[Any]], ready: bool = True) -> Any:
    """Draw a button that starts it, or else its progress, and return its outcome. Each source has its own."""
    key, how = (kind, value("calibration_source")), {"icon": ":material/photo_camera:", "disabled": not ready}
    start = partial(button, label or "", lambda: begin(key, steps()), type="primary", **how)
    return activity_of(key, start if label else None)


def _feedback() -> None:
    from holotf.workflows.calibration.feedback import check_refinable, describe_progress

    task, key = making.newest(), ("feedback", value("calibration_source"))
    if not (task and (made := making.calibrated(task)).job.bench.calibration.camera):
        st.markdown(
            "A few more photographs even out what the calibration missed. First calibrate, press **Use this bench**, "
            "and make the hologram on the **Make** page."
        )
        return
    check_refinable(made.job)
    if key[1] == "camera" and not projecting.allowed():
        return
    last = (activity := session().activities.get(key)) and activity.outcome
    result: Result = (
        last if last and last.job.replace_request(feedback=None).fingerprint == made.job.fingerprint else made
    )
    st.markdown(f"For the Make page's hologram of {plain(made.job.target.noun)}. Each round starts from the last.")
    if key[1] == "files":
        about = "Of the hologram below, by the camera that was calibrated, which must not have moved."
        uploader(
            "A photograph of the newest hologram",
            about,
            "feedback_photo",
            lambda file: begin(key, calibrating.feedback(result, file, 1)),
        )
    else:
        slider("rounds", max_value=8, width=320)
    steps = partial(calibrating.feedback, result, rounds=value("rounds"))
    _activity(
        "feedback",
        None if key[1] == "files" else "Photograph and refine",
        lambda: steps(source=_camera(result.job.bench)),
    )
    if result is not made:
        st.container(key="refined").success(plain(describe_progress(result.job)))
    with st.container(horizontal=True):
        for label, suffix in (("Download this hologram", ".png"), ("As a bundle", ".zip")):
            button(label, partial(_download, result, suffix), icon=":material/download:")
        if projecting.allowed() and not _is_simulated():
            exhibit = Exhibit("the hologram for feedback", partial(encode_phase, result.phase), result.job.bench, False)
            button("Project it", partial(projecting.put_up, exhibit), icon=":material/cast:")


def _download(result: Result, suffix: str) -> None:
    rounds = len(result.job.feedback.photographed) if result.job.feedback else 0
    browser.download(f"refined-{rounds}{suffix}", get_shared_scheduler().call(result.file, suffix))
