"""The controls that only printed film has, each with its default."""

from typing import Any

from holotf.options import Option
from holotf.targets.base import MAX_PLANES
from holotf.workflows.printing.page import MAX_PATCHES
from holotf.workflows.printing.print_job import SHEET_OPTIONS

FILM = "film"  # among the panels
# Each keyword of a sheet, and its control. The bench's own waist and distances stay as they were.
KEYWORD_CONTROLS = {name: name for name in SHEET_OPTIONS} | {"waist": "pointer_waist", "distance": "wall_distance"}

FILM_CONTROLS: dict[str, tuple[Option, Any]] = {
    **{
        control: (SHEET_OPTIONS[name], SHEET_OPTIONS[name].default)
        for name, control in KEYWORD_CONTROLS.items()
        if name != "wavelength"
    },
    "more_words": (Option("More words", "A hologram for each line, such as your class's initials.", str), ""),
    "more_pictures": (Option("More pictures", "A hologram for each.", int, limits=(0, MAX_PLANES - 1)), 0),
    "previewed": (
        Option("Preview", "Which of the sheet's holograms to look at.", int, limits=(0, MAX_PATCHES - 1)),
        0,
    ),
}
