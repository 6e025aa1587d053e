"""A printed film under a laser pointer, and the hologram tile for them.

The pointer illuminates a small part of the film at an unknown position, so one tile is repeated. The far field is then
the tile's FFT, with each sample a dot of the beam's shape, wherever the beam falls.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Annotated, Any, cast

import numpy as np

from holotf.bench import Bench, Slm, geometry
from holotf.bench.bench import WAVELENGTH
from holotf.bench.panel import MIN_SIDE, format_size
from holotf.io.images import resize_picture
from holotf.io.pictures import PictureSource
from holotf.options import Option, validated_dataclass
from holotf.planning import parsing
from holotf.planning.plan import Plan
from holotf.planning.request import Request
from holotf.result import Result
from holotf.targets.images import ImageTarget

MM_PER_INCH = 25.4
# These three were tuned on two letters and on the sample pictures, with a waist of 1 mm at 600 and 1200 dpi.
TILE_WAISTS = 1.8  # a wider tile has more dots, but they overlap, and their interference varies with beam position
METHOD: dict[str, Any] = {"algorithm": "gs", "brightness": 1.25}
MIN_DETAIL = 0.72
DETAIL_OVERSAMPLING = 4  # detail is measured down to a quarter of a dot
MIN_MEAN_GRADIENT = 1e-3  # a picture with a lower mean gradient counts as uniform

DPI = Option(
    "Resolution, dpi", "Hologram pixels an inch: the printer's own, or a half or a third of it.", int, (150, 2400)
)
WAIST = Option(
    "Pointer's waist, mm", "The beam's 1/e² radius on the film: about half of the spot that you see.", float, (0.2, 5)
)
DISTANCE = Option(
    "Distance to the wall, m",
    "For the preview and the picture's size. The sheet is the same at any.",
    float,
    (0.5, 1000),
)


@validated_dataclass
class Film:
    """The print and pointer settings. `waist` is in mm, `wavelength` in nm, and `distance`, to the wall, in metres."""

    dpi: Annotated[int, DPI] = 600
    waist: Annotated[float, WAIST] = 1.0
    wavelength: Annotated[float, WAVELENGTH] = 532.0
    distance: Annotated[float, DISTANCE] = 10.0

    def __str__(self) -> str:
        return f"{self.dpi} dpi, for a {self.wavelength:g} nm pointer with a waist of {self.waist:g} mm"

    @property
    def waist_pixels(self) -> float:
        return self.waist * self.dpi / MM_PER_INCH

    @property
    def tile_side(self) -> int:
        """The tile's side in pixels: a multiple of 4, so that similar waists share a compiled program."""
        return max(MIN_SIDE, 4 * round(TILE_WAISTS * self.waist_pixels / 4))

    @property
    def rayleigh_range(self) -> float:
        """π waist² / λ in metres, beyond which a collimated beam is in its far field."""
        return math.pi * self.waist**2 / self.wavelength * 1e3

    @property
    def field_width(self) -> float:
        """The width of the replay field on the wall, in mm."""
        return self.distance * 1e3 * geometry.compute_field_span(self.create_bench(self.tile_side))

    def create_bench(self, side: int, waist: float = math.inf) -> Bench:
        """Return the bench for a square of film `side` pixels wide, under a beam of `waist` mm."""
        slm = Slm("film", "Printed film", (side, side), MM_PER_INCH * 1e3 / self.dpi, 2, "amplitude")
        return Bench(slm, self.wavelength, waist)

    def create_job(self, picture: PictureSource | None = None, **options: Any) -> Plan:
        """Return the plan for a tile of `picture`, or of the `text` in `options`."""
        bench = self.create_bench(self.tile_side)
        if picture is None:  # `iterate_warnings` reports text that is too small, since that depends on the beam
            job = Plan.from_request(Request.from_options([bench], options))
        else:
            job = parsing.parse_options([picture], options | {"bench": bench, "keep_dots": True})
        # Keep the optical model's window, but solve on the grid: a repeated tile lights only the grid's samples.
        return job.replace_options(model="grid", window=job.window, **METHOD)

    def get_replay_size_mm(self, job: Plan) -> tuple[float, float]:
        """Return the picture's width and height in mm."""
        region = job.scene.regions[0]
        return region.width * self.field_width, region.height * self.field_width

    def format_summary(self, job: Plan) -> str:
        width, height = (f"{side:.{0 if side >= 10 else 1}f}" for side in self.get_replay_size_mm(job))
        return f"{format_size(count_dots(job))} dots, {width}×{height} mm on a wall {self.distance:g} m away."

    def iterate_warnings(self, jobs: Sequence[Plan]) -> Iterator[str]:
        """Yield a warning for each cause of blur: too much detail in a job, or a wall that is too near."""
        for job in jobs:
            if measure_retained_detail(job) < MIN_DETAIL:
                yield (
                    f"“{get_label(job)}” has more detail than this beam can carry, which is "
                    f"{format_size(count_dots(job))} "
                    "dots: use fewer letters or a bolder shape, a higher dpi, or a wider beam."
                )
        if self.distance < self.rayleigh_range:
            yield (
                f"A parallel beam of this waist blurs the picture on a wall {self.distance:g} m away: stand "
                f"{math.ceil(self.rayleigh_range)} m or more from it, or focus the pointer on it."
            )


def get_tile(result: Result) -> np.ndarray:
    """Return bool (rows, columns), true where the film is clear."""
    return result.phase[0] > 0


def get_label(job: Plan) -> str:
    """Return the text of `job` on one line, or the name of its picture."""
    requested = job.request.options
    return " ".join(requested["text"].split()) if "text" in requested else PurePath(requested["pictures"][0].name).stem


def count_dots(job: Plan) -> tuple[int, int]:
    """Return the picture's size in dots, as (columns, rows)."""
    rows, columns = job.scene.pictures[0].shape
    return columns, rows


def measure_retained_detail(job: Plan) -> float:
    """Return the fraction of the picture's total variation, Σ|∇picture|, that remains after sampling it as dots.

    An edge that is only softened counts in full; strokes or textures that merge do not count.
    """
    (picture,) = cast(ImageTarget, job.target).amplitudes
    columns, rows = count_dots(job)
    rendered, target = (
        np.hypot(
            *np.gradient(resize_picture(each, (DETAIL_OVERSAMPLING * columns, DETAIL_OVERSAMPLING * rows)).clip(0, 1))
        )
        for each in (job.scene.pictures[0], picture)
    )
    return float((rendered.mean() + MIN_MEAN_GRADIENT) / (target.mean() + MIN_MEAN_GRADIENT))
