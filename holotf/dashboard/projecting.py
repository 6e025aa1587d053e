"""What a tab may do with the SLM."""

from dataclasses import replace
from functools import partial

from holotf.bench.panel import format_size
from holotf.bench.pixels import encode_phase
from holotf.dashboard import choices, making
from holotf.dashboard.access import NOT_ALLOWED, allowed
from holotf.dashboard.controls import CALIBRATION, value
from holotf.dashboard.refusals import message_of
from holotf.dashboard.session import find, session
from holotf.dashboard.stage import STAGE, Exhibit, Refusal
from holotf.dashboard.widgets import button, errors_noted
from holotf.devices import displays
from holotf.errors import HolotfError
from holotf.execution import Task


def is_mine() -> bool:
    return bool((showing := STAGE.showing) and showing.owner == session().token)


def held_by_another() -> bool:
    showing = STAGE.showing
    if not showing or is_mine() or all(window.error_message for window in showing.windows):
        return False
    return bool((owner := find(showing.owner)) and owner.is_open())


def state() -> tuple[object, ...]:
    """Return all that the pages say of the SLM, to compare with what it is later."""
    showing = STAGE.showing
    return showing, showing and (showing.problems, showing.projector.is_paused), held_by_another()


def circumstances() -> object:
    return dict(session().values), session().placing, STAGE.showing


def put_up(exhibit: Exhibit, take_over: bool = False) -> None:
    """Show an exhibit on the SLM, or leave a refusal for the status line to explain."""
    tab = session()
    if not allowed():
        raise HolotfError(NOT_ALLOWED)
    if held_by_another() and not take_over:
        raise HolotfError("Nothing was projected, as another tab had just begun to use the SLM.")
    tab.refusal, tab.followed = None, _to_follow()
    try:
        STAGE.show(tab.token, exhibit, tab.placing)
    except HolotfError as error:
        tab.refusal = Refusal(exhibit, message_of(error), _second_monitors(), circumstances())


def _second_monitors() -> list[tuple[int, int]] | None:
    try:
        return [display.size for display in displays() if not display.primary]
    except HolotfError:
        return None


def project(task: Task, take_over: bool = False) -> None:
    result = making.calibrated(task)
    settings = result.settings
    kind = f"{settings.frames} binary frames" if settings.frames > 1 else f"{settings.levels} levels"
    what = f"a {format_size(settings.size)} hologram ({kind}{', in colour' * bool(result.colours)})"
    draw = (lambda _: result.image()) if result.colours else partial(encode_phase, result.phase)
    put_up(Exhibit(what, draw, result.job.request.benches[0], is_hologram=True), take_over)


def _to_follow() -> tuple[Task | None, object]:
    return making.newest(), [value(name) for name in ("panel", "encoding", *CALIBRATION)]


def follow() -> None:
    """While this tab projects and follows, put up each new result, and calibrate anew whatever is up."""
    tab, showing = session(), STAGE.showing
    if not (tab.following and showing and showing.exhibit and is_mine()):
        return
    if showing.projector.error_message or showing.projector.is_paused:
        return
    if (now := _to_follow()) == tab.followed:
        return
    (task, _), (last, _), tab.followed = now, tab.followed, now
    with errors_noted():
        if task and (task is not last or showing.exhibit.is_hologram):
            project(task)
        else:
            put_up(replace(showing.exhibit, bench=choices.recalibrated(showing.exhibit.bench)))


def project_button(ready: bool, earlier: Task | None) -> None:
    """Draw Project. `earlier` is the result on view, if the page says that it is from earlier settings."""
    taken = allowed() and held_by_another()
    about = "Show this hologram on the SLM, pixel for pixel." if allowed() else NOT_ALLOWED
    button(
        "Take over" if taken else "Project",
        partial(making.with_result, "project", partial(project, take_over=taken), earlier),
        icon=":material/cast:",
        help="Another tab is using the SLM. " + about if taken else about,
        disabled=not (ready and allowed()),
    )
