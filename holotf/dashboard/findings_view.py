"""What a calibration found, in pictures."""

import io
import math

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from holotf import charts
from holotf.bench import Bench
from holotf.dashboard import browser, loading
from holotf.dashboard.calibrating import Calibrated
from holotf.dashboard.controls import plain, value
from holotf.dashboard.session import session
from holotf.dashboard.uploads import Upload, named
from holotf.dashboard.widgets import button, chart

HEIGHT = 250
NAME = "bench.json"


def show(calibrated: Calibrated) -> None:
    findings, walls = calibrated
    bench = findings.bench
    st.container(key="findings").success(plain(findings), icon=":material/check_circle:")
    in_use = value("flatness") == session().remember((findings, "flatness"), lambda: _flatness(bench))
    with st.container(horizontal=True, vertical_alignment="center"):
        about = "Set the Make page's panel, light and calibration to these."
        button("Use this bench", lambda: loading.bench(_file(bench)), help=about, disabled=in_use)
        about = "For **Load a bench** here, or --bench on the command line."
        button(
            "Download the bench",
            lambda: browser.download(NAME, bench.to_json()),
            help=about,
            icon=":material/download:",
        )
        if in_use:
            st.markdown(":green[The **Make** page now designs through this bench.]")
    chart(session().remember(findings, lambda: charts.create_picture_row(_pictures(calibrated), HEIGHT)), "measured")
    response, trial = st.columns(2) if bench.calibration.response else (None, st.container())
    if response:
        with response:
            chart(_response(bench), "response")
    if walls:
        with trial:
            titles = "On the wall before, simulated", "After"
            pictures = [
                charts.Picture(title, wall, zoom_group="wall") for title, wall in zip(titles, walls, strict=True)
            ]
            chart(session().remember((findings, "walls"), lambda: charts.create_picture_row(pictures, HEIGHT)), "walls")


def _file(bench: Bench) -> io.BytesIO:
    return named(bench.to_json(), NAME)


def _flatness(bench: Bench) -> Upload:
    return Upload.of("flatness picture", NAME, np.asarray(bench.calibration.flatness))


def _pictures(calibrated: Calibrated) -> list[charts.Picture]:
    findings = calibrated.findings
    white, light = np.quantile(findings.prediction, 0.999), findings.bench.illumination**2
    seen, predicted = (np.sqrt(each.clip(0) / white) for each in (findings.photograph, findings.prediction))
    return [
        charts.Picture("Beam", light / light.max(), zoom_group="panel"),
        charts.Picture("Wavefront: a fringe a wave", (findings.wavefront + 0.5) % 1, zoom_group="panel"),
        charts.Picture("A photograph kept out", seen, zoom_group="tile"),
        charts.Picture("Its prediction", predicted, zoom_group="tile"),
    ]


def _response(bench: Bench) -> go.Figure:
    greys, phases = np.array(bench.calibration.response).T
    lines = [
        charts.Curve("Measured response", greys.tolist(), (phases / math.pi).tolist()),
        charts.Curve("Flawless", [0, bench.slm.value_count], [0, 2], charts.GREY, "dash"),
    ]
    return charts.plot_curves(lines, "Grey value", "Phase, π", HEIGHT, log="")
