"""The main page: a picture in, a hologram out."""

import math
import re
from functools import partial
from pathlib import PurePath
from typing import Any

import streamlit as st

from holotf import charts
from holotf.bench.colours import COLOURS
from holotf.bench.panel import format_size
from holotf.dashboard import browser, making, projecting, refusals, scenes, views
from holotf.dashboard.controls import plain, value
from holotf.dashboard.progress import await_news, interval, live, progress_of
from holotf.dashboard.session import session
from holotf.dashboard.sidebar import sidebar
from holotf.dashboard.uploads import Upload
from holotf.dashboard.widgets import button, chart, remarks
from holotf.execution import Task, get_shared_scheduler
from holotf.planning.parsing import list_warnings
from holotf.planning.plan import Plan
from holotf.planning.solution import Checkpoint
from holotf.result import Result
from holotf.storage.formats import get_format_error
from holotf.targets.metrics import METRICS, Metric, mse_to_psnr

HEIGHT = 270  # on a 720-pixel screen; style.css fits them to others
FORMATS = {
    ".png": ("PNG", "The SLM's exact pixels."),
    ".bmp": ("BMP", "The same pixels, for a vendor's software."),
    ".npy": ("Phase (.npy)", "Uncalibrated radians, for NumPy."),
    ".json": ("Recipe (.json)", "Upload it for the same hologram again."),
    ".zip": ("Everything (.zip)", "Hologram, phase, target, reconstruction, history and recipe."),
}
TYPICAL = "Simulated, on a bench with ordinary faults: see Faults, below."
SECONDS = Metric("Seconds", "{:.2f}", "Time spent computing, without any waiting or compiling.")


def page(asked: making.Asked) -> None:
    task = asked.task
    with st.sidebar:
        sidebar(asked.job)
    if task and not get_shared_scheduler().is_loading:
        task.has_picture.wait(0.15)  # usually enough to draw the new start at once
    running = task if task and not task.ended.is_set() else None
    shown = None if running else making.newest()
    with st.container(key="make"):
        with st.container(key="repeated_problem"):
            if asked.problem:
                st.error(plain(asked.problem.message), icon=":material/error:")
        live(partial(_stage, asked, running, shown), interval(running) if running else None)
        warnings = list_warnings(asked.job, {}) if asked.job else []
        remarks(refusals.message_of(each).partition(" Give all")[0] for each in warnings if "grey_2pi" in str(each))
        views.below(asked.job, running, shown.results[0] if shown else None)
    if asked.problem:
        refusals.show_beside(asked.problem)


def _stage(asked: making.Asked, running: Task | None, shown: Task | None) -> None:
    if running and running.ended.is_set():
        st.rerun()
    earlier = None if shown is asked.task else shown
    with st.container(horizontal=True, vertical_alignment="center", key="actions"):
        _status(asked, running, shown)
        _downloads(earlier.jobs[0] if earlier else asked.job, bool(running or shown), earlier)
        projecting.project_button(bool(running or shown), earlier)
    if running:
        _live(running)
        await_news(running)
    elif shown:
        _finished(shown.results[0])


def _live(task: Task) -> None:
    run = task.progress
    job, latest = (run.job, run.checkpoint) if run else (task.channels[0], None)
    row = charts.create_picture_row(scenes.at_checkpoint(job, latest, 0), HEIGHT, is_preview=True)
    _pictures(row, job, _at(latest, run.history[-1].seconds) if run and latest else {})


def _at(checkpoint: Checkpoint, seconds: float) -> dict[str, float]:
    return {"mse": checkpoint.mse, "psnr": mse_to_psnr(checkpoint.mse), "seconds": seconds}


def _status(asked: making.Asked, running: Task | None, shown: Task | None) -> None:
    with st.container(key="status"):
        if running:
            fraction, doing = progress_of(running)
            st.progress(fraction, doing + making.promised())
        elif shown and shown is asked.task:
            result = shown.results[0]
            iterations, size = result.channels[-1].history[-1].iteration, format_size(result.settings.size)
            taken = f"{iterations} iteration{'s' * (iterations != 1)}"
            taken = f"{result.job.frames} frames in three colours" if result.colours else taken
            st.markdown(result.stopped or f"Done: {taken} on the {result.device}, {size}.")
        elif shown:
            st.markdown("This is your last result, from **earlier settings**.")
        else:
            st.markdown("Press Start to compute a hologram." if asked.job else "No hologram yet.")
    if running:
        button("Stop", running.stop, icon=":material/stop:", help="End here, and keep the result so far.")
    elif (
        shown and shown is asked.task and any(each.job.request.stop_after is not None for each in shown.channel_results)
    ):
        about = "Compute again, and do not stop early."
        button("Run to the end", making.run_to_the_end, icon=":material/play_arrow:", help=about)
    elif asked.job and not (shown and shown is asked.task):
        start = partial(making.update, start=True)
        label = "Start again" if asked.task else "Start"
        button(label, start, icon=":material/play_arrow:", help="Compute with these settings.")


def _downloads(job: Plan | None, ready: bool, earlier: Task | None) -> None:
    """Download stays live during a run, so that a click just after an edit is not lost: it waits for the result."""

    def offer(label: str, suffix: str | None, **how: Any) -> None:
        button(label, partial(making.with_result, "download", partial(_download, suffix, earlier), earlier), **how)

    about = "The SLM's exact pixels, as PNG where that can hold them. During a run, it waits for the end."
    offer("Download", None, icon=":material/download:", type="primary", help=about, disabled=not ready)
    with st.popover("More formats", disabled=not ready):
        for suffix, (label, about) in FORMATS.items():
            problem = job and get_format_error(job, suffix)
            offer(label, suffix, key=f"save{suffix}", help=problem or about, disabled=bool(problem), width="stretch")


def _download(suffix: str | None, earlier: Task | None, task: Task) -> None:
    result, chosen = making.calibrated(task), value("picture")
    suffix = suffix or (".zip" if get_format_error(result.job, ".png") else ".png")
    subject = "" if task is earlier else PurePath(chosen.name).stem if isinstance(chosen, Upload) else chosen
    stem = re.sub(r"[^\w-]+", "-", subject).strip("-")[:60]
    name = f"{stem}-hologram-{'x'.join(map(str, result.settings.size))}{suffix}".lstrip("-")
    # A bundle may hold a view that has yet to be simulated.
    browser.download(
        name, get_shared_scheduler().call(result.file, suffix) if suffix == ".zip" else result.file(suffix)
    )


def _finished(result: Result) -> None:
    looked_at, iterations = views.looked_at(result), [checkpoint.iteration for checkpoint in result.checkpoints]
    moment, plane = looked_at["moment"], looked_at["plane"]
    if is_final := moment not in iterations[:-1]:
        key = "final", result.job.fingerprint, plane
        row = session().remember(key, lambda: charts.create_picture_row(scenes.final(result, plane), HEIGHT))
        scores = result.scores | (result.typical.scores if result.typical else {}) | {"seconds": result.seconds}
        scores |= {name: (each.typical or each).psnr for name, each in zip(COLOURS, result.colours, strict=False)}
    else:
        checkpoint = result.checkpoints[iterations.index(moment)]
        row = charts.create_picture_row(scenes.at_checkpoint(result.job, checkpoint, plane), HEIGHT)
        scores = _at(checkpoint, result.history[moment].seconds)
    _pictures(row, result.job, scores, typical=is_final and result.typical is not None)


def _pictures(row: charts.PictureRow, job: Plan, scores: dict[str, Any], typical: bool = False) -> None:
    names = [*job.figures, *["optical_psnr"] * bool(job.scene.regions and not (job.optical or typical))]
    figures = {name: METRICS[name] for name in names}
    figures |= {name: METRICS["psnr"]._replace(label=name.capitalize()) for name in COLOURS if name in scores}
    with st.container(key="stage"):
        chart(row, "pictures")
        with st.container(key="figures"):
            for name, (label, style, about) in (figures | {"seconds": SECONDS}).items():
                figure = scores.get(name, math.nan)
                if typical and name not in ("seconds", "balance_error"):
                    label, about = f"Typical {label if label.isupper() else label.lower()}", f"{about} {TYPICAL}"
                st.metric(label, "–" if math.isnan(figure) else style.format(figure), help=about)
