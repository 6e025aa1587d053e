"""The Make page when its panel is printed film: pictures in, a sheet out."""

from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from holotf import charts
from holotf.dashboard import browser, choices, making, sidebar
from holotf.dashboard.controls import DRAWN, plain, value
from holotf.dashboard.film_controls import KEYWORD_CONTROLS
from holotf.dashboard.progress import REFRESH_SECONDS, await_news, live, progress_of
from holotf.dashboard.refusals import ControlError, Problem, place_for, problem_of, show_beside
from holotf.dashboard.session import session
from holotf.dashboard.widgets import bound, button, buttons, chart, number, number_or_none, select, slider
from holotf.errors import HolotfError
from holotf.execution import Task, get_shared_scheduler
from holotf.workflows.printing.film import get_label, get_tile
from holotf.workflows.printing.page import SAFETY_TEXT
from holotf.workflows.printing.print_job import PrintJob
from holotf.workflows.printing.replay_preview import ReplayPreview
from holotf.workflows.printing.sheet import Sheet

PAGE = "film"
HEIGHT = 330
PATIENCE = 1.5  # seconds for which the last pictures stay, before a progress bar takes their place
RESOLUTIONS = (300, 600, 1200)
PAPERS = {"a4": "A4", "letter": "Letter"}
STEPS = """\
1. Print the sheet on a transparency for laser printers, at **actual size**. Its ruler must measure 100 mm.
2. In a dark room, shine the pointer through any part of the grey area on to a distant wall.
"""


def page() -> None:
    with st.sidebar:
        _controls()
    try:
        _sheet()
    except HolotfError as error:
        problem = problem_of(error)
        st.container(key="repeated_problem").error(plain(problem.message), icon=":material/error:")
        show_beside(problem)
    st.markdown(f"{STEPS}\n**Laser safety.** {SAFETY_TEXT} Mind the film's reflection.")


def _sheet() -> None:
    order, task = _asked()
    is_ready = task.ended.wait(PATIENCE)
    if task.error:
        raise HolotfError(task.error)
    live(partial(_actions, order, task, is_ready), None if is_ready else REFRESH_SECONDS)
    if is_ready:
        _preview(Sheet(order, task.results))
    if order.warnings:
        st.warning("\n\n".join(map(plain, order.warnings)), icon=":material/warning:")


def _controls() -> None:
    sidebar.subject()
    sidebar.panel_list()
    buttons("dpi", {dpi: str(dpi) for dpi in sorted({*RESOLUTIONS, value("dpi")})})
    number("pointer_waist")
    number("wall_distance", step=1.0)
    place_for("distance")
    with st.expander("Sheet for a class"):
        buttons("paper", PAPERS)
        number("copies")
        bound(st.text_area, "more_words", max_chars=1000)
        for k in range(1, slider("more_pictures") + 1):
            select(f"picture{k}", choices.picture_names(f"picture{k}"))
    with st.expander("Light and window"):
        number("wavelength", step=1.0)
        number_or_none("window", "automatic")
        number("seed")


def _asked() -> tuple[PrintJob, Task]:
    """Return the sheet that the controls give, and the task of its tiles, started if need be."""
    subject = value("picture")
    if subject in DRAWN and subject != "text":
        raise ControlError(Problem("Printed film shows pictures and text: choose one of those.", "picture"))
    more = [value(f"picture{k}") for k in range(1, value("more_pictures") + 1)]
    lines = [line for line in value("more_words").splitlines() if line.strip()]
    chosen, texts = (more, [value("text"), *lines]) if subject == "text" else ([subject, *more], lines)
    options: dict[str, Any] = {name: value(control) for name, control in KEYWORD_CONTROLS.items()}
    options |= {"window": value("window"), "seed": value("seed"), "invert": subject != "text" and value("invert")}
    options |= {"pictures": tuple(choices.picture(each, choices.panel()) for each in chosen), "text": tuple(texts)}
    order = session().remember((PAGE, *options.items()), lambda: PrintJob.from_options(**options))
    return order, session().ask(PAGE, order.jobs)


def _actions(order: PrintJob, task: Task, was_ready: bool) -> None:
    if task.ended.is_set() and not was_ready:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center", key="actions"):
        with st.container(key="status"):
            if was_ready:
                count, paper = len(order.jobs) * order.layout.copies, PAPERS[order.layout.paper]
                st.markdown(f"Done: {count} hologram{'s' * (count > 1)} on {paper}, at {order.film.dpi} dpi.")
            else:
                fraction, doing = progress_of(task)
                st.progress(fraction, doing + making.promised())
        about = "The sheet at true size, without loss."
        button("Download PDF", partial(_download, ".pdf"), icon=":material/download:", type="primary", help=about)
        button("PNG", partial(_download, ".png"), help="The same pixels, as a 1-bit image with its dpi set.")
    if not was_ready:
        await_news(task)


def _download(suffix: str) -> None:
    """Send the sheet of the controls as they now stand, once its tiles are ready."""
    order, task = _asked()

    def send() -> None:
        browser.download(f"holograms-{order.film.dpi}dpi{suffix}", Sheet(order, task.results).file(suffix))

    session().waiting.append((task, "download", send))


def _preview(sheet: Sheet) -> None:
    film, jobs = sheet.print_job.film, sheet.print_job.jobs
    index = min(value("previewed"), len(jobs) - 1)
    if jobs[1:]:
        select("previewed", dict(enumerate(map(get_label, jobs))), shown=index, width=320)
    job, result = jobs[index], sheet.results[index]
    simulate = partial(get_shared_scheduler().call, ReplayPreview.from_result, film, result)
    wall = session().remember((job.fingerprint, film), simulate)
    pictures = [
        charts.Picture("The sheet", np.asarray(session().remember(sheet.print_job, sheet.thumbnail))),
        charts.Picture("Its tile, which repeats", get_tile(result)),
        charts.Picture("On the wall, simulated", np.asarray(wall.render_picture())),
    ]
    chart(charts.create_picture_row(pictures, HEIGHT), "film")
    st.markdown(
        f"**{film.format_summary(job)}** The picture gets {wall.efficiency:.0%} of the light, and so does its twin. "
        "The bright spot between them is the zero order."
    )
