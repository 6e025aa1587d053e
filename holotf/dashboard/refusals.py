"""Saying what is wrong beside the control that caused it, in that control's words."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import streamlit as st

from holotf.dashboard.controls import CONTROLS, plain
from holotf.errors import HolotfError, OptionError


class Problem(NamedTuple):
    message: str
    control: str | None = None


class ControlError(HolotfError):
    """A whole sentence, about what one control holds."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.problem = problem


@contextmanager
def blamed_on(control: str) -> Iterator[None]:
    """Put a refusal down to this control, unless it names another."""
    try:
        yield
    except HolotfError as error:
        problem = problem_of(error)
        raise ControlError(Problem(problem.message, problem.control or control)) from error


def message_of(error: HolotfError) -> str:
    """Return an error's sentence, naming a setting as its control does."""
    if isinstance(error, OptionError):
        label = (
            CONTROLS[error.option][0].label.split(",")[0]
            if error.option in CONTROLS
            else error.option.replace("_", " ")
        )
        return f"{label[0].upper()}{label[1:]} {error.reason}"
    return str(error)


def problem_of(error: HolotfError) -> Problem:
    if isinstance(error, ControlError):
        return error.problem
    return Problem(message_of(error), error.option if isinstance(error, OptionError) else None)


def forget_places() -> None:
    st.session_state.places = {}


def place_for(*controls: str, key: str | None = None) -> None:
    """Keep this place for the controls' refusals, unless a later one is kept. While empty, it takes no room."""
    st.session_state.places |= dict.fromkeys(controls, st.container(key=f"refusal_{key or controls[0]}"))


def show_beside(problem: Problem) -> None:
    """Show a problem at its control, if that has been drawn.

    The page should say it too, in a container whose key begins with "repeated". That shows only while no refusal can
    be seen beside its control, as when a phone hides the side bar.
    """
    if place := st.session_state.places.get(problem.control):
        place.error(plain(problem.message))
