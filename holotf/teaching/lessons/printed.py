"""Lesson: a hologram from a laser printer."""

from collections.abc import Sequence

import numpy as np

from holotf.charts import Picture
from holotf.planning.plan import Plan
from holotf.result import Result
from holotf.teaching.lessons.base import Demonstration, Lesson, create_choice
from holotf.workflows.printing.film import DPI, WAIST, Film, get_tile
from holotf.workflows.printing.replay_preview import ReplayPreview, get_illuminated_film

TEXT = "LASER"
DISTANCE = 20  # metres: in the far field of every waist here


def build_jobs(dpi: int, waist: float) -> list[Plan]:
    """Return the plan of one tile, for a printer of `dpi` and a beam of `waist` mm."""
    return [Film(dpi, waist).create_job(text=TEXT)]


def build_demonstration(results: Sequence[Result], dpi: int, waist: float) -> Demonstration:
    """Show the tile, the illuminated film and the simulated replay."""
    (result,) = results
    film = Film(dpi, waist, distance=DISTANCE)
    replay_preview, tile, clear = (
        ReplayPreview.from_result(film, result),
        get_tile(result),
        get_illuminated_film(film, result),
    )
    beam = film.create_bench(len(clear), waist).illumination
    return Demonstration(
        [
            Picture("One tile; white is clear", tile),
            Picture("The film under the beam", clear * beam / beam.max()),
            Picture("On the wall", np.asarray(replay_preview.render_picture())),
        ],
        f"{film.format_summary(result.job)} Toner stops {1 - tile.mean():.0%} of the light, the zero order takes "
        f"{tile.mean() ** 2:.0%}, and the picture and its twin get {replay_preview.efficiency:.0%} each.",
    )


LESSON = Lesson(
    title="Print a hologram",
    text="Toner on a transparency blocks light instead of delaying it, so the picture is dim, beside a twin and a "
    "bright zero order. One tile repeats, so the pointer may fall anywhere. To print one, choose the panel **Printed "
    "film** on the Make page.\n\n**Laser safety.** Use a class 1 or 2 pointer, 1 mW at most: cheap green ones often "
    "exceed their label and leak infrared. Look only at the wall, never into the beam or through the film. Keep the "
    "beam, and its reflection from the film, away from eyes.",
    formulas=(
        r"\text{size}\propto\frac{\lambda z}{\text{pitch}}",
        r"\text{dots}\propto\frac{\text{waist}}{\text{pitch}}",
    ),
    exercise="Which makes the picture larger, a finer printer or a wider beam? Which gives it more dots?",
    answer="Only a finer printer makes it larger: twice the dpi, twice the size. Both give more dots, since both put "
    "more pixels under the beam.",
    controls={
        "dpi": create_choice(DPI.label, DPI.help, (300, 600, 1200), Film.dpi),
        "waist": create_choice(WAIST.label, WAIST.help, (0.5, 1.0, 1.5), Film.waist),
    },
    show=build_demonstration,
    jobs=build_jobs,
)
