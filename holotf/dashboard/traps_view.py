"""The spots in three dimensions, their table, and moving traps."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from holotf import charts
from holotf.dashboard import browser, choices, spot_table
from holotf.dashboard.activity import activity_of, begin
from holotf.dashboard.widgets import button, chart, held
from holotf.errors import HolotfError
from holotf.execution import Task, get_shared_scheduler
from holotf.io.directories import get_natural_sort_key
from holotf.planning.plan import Plan
from holotf.result import Result
from holotf.storage.bundles import create_zip
from holotf.workflows.series import sequences

HEIGHT = 380
MOST_STEPS = 500  # the dashboard holds them all in memory
KEY = "sequence"


def traps_view(asked: Plan | None, newest: Task | None) -> None:
    """The table stays during a run, for the next edit."""
    left, right = st.columns([4, 5])
    job = asked or (newest and newest.jobs[0])
    with right:
        spot_table.editor(job.field_mm if job else None, HEIGHT)
    with left:
        if newest and newest.results[0].measurement.table:
            chart(_figure(newest.results[0]), "traps")
    st.caption("Drag to turn the plot. Add a spot in the last row, or by a click under **Whole replay field**.")
    with st.expander("Moving traps"):
        _moving()


def _figure(result: Result) -> Any:
    table, lengths = result.measurement.table, result.lengths
    x, y, z = np.array(lengths.get("spots_mm") or [(row["x"], row["y"], 0) for row in table]).T
    return charts.plot_traps(x, y, z, result.spot_powers, "mm" if lengths else "of the field", HEIGHT)


def _moving() -> None:
    label = (
        "A spot table for each step, named so that they sort in order. A trap keeps its row, its power and its phase."
    )
    with st.container(key="steps"):
        held(st.file_uploader, "steps_file", [], _start, label=label, accept_multiple_files=True)
    if outcome := activity_of(KEY):
        count, content = outcome
        send = partial(browser.download, "moving-traps.zip", content)
        button(f"Download {count} holograms", send, icon=":material/download:", type="primary")


def _start(files: list[UploadedFile]) -> None:
    if len(files) > MOST_STEPS:
        raise HolotfError(f"The dashboard takes at most {MOST_STEPS} steps: use holotf sequence for more.")
    if files:
        tables = sorted(files, key=lambda file: get_natural_sort_key(file.name))
        begin(KEY, _steps(list(sequences.derive_jobs(choices.job(), tables))))


def _steps(jobs: list[Plan]) -> Iterator[Any]:
    files = {}
    for name, content in get_shared_scheduler().iterate_remote(sequences.iterate_files, jobs):
        files[name] = content
        yield min(len(files) / len(jobs), 1), f"Step {min(len(files), len(jobs))} of {len(jobs)}"
    yield [len(jobs), create_zip(files.items())]
