"""A computed sheet, and `print_sheet`, which creates one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image

from holotf import api
from holotf.errors import HolotfError
from holotf.io.atomic import FilePath, write_atomically
from holotf.io.images import encode_image
from holotf.io.sources import get_suffix
from holotf.result import Result
from holotf.workflows.printing.film import MM_PER_INCH, count_dots, get_label, get_tile
from holotf.workflows.printing.page import PAPERS, draw_page
from holotf.workflows.printing.pdf import to_pdf
from holotf.workflows.printing.print_job import PrintJob
from holotf.workflows.printing.replay_preview import ReplayPreview, tile_pictures

SUFFIXES = (".pdf", ".png")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A page of holograms for a pointer, from `print_sheet`. Only `preview` loads TensorFlow.

    Attributes:
        print_job: The film, the layout and the plan of each tile.
        results: The result for each tile.
    """

    print_job: PrintJob
    results: Sequence[Result]

    @property
    def figures(self) -> list[dict[str, Any]]:
        """A row per hologram, with its `label`, its `tile` side in pixels, and its picture's size.

        The size is (width, height), in `dots`, and in `wall_mm` at the stated distance.
        """
        film = self.print_job.film
        return [
            {
                "label": get_label(job),
                "tile": film.tile_side,
                "dots": count_dots(job),
                "wall_mm": film.get_replay_size_mm(job),
            }
            for job in self.print_job.jobs
        ]

    def image(self) -> Image.Image:
        """Return the page as a 1-bit image, in which white is clear film."""
        return self._draw_page(self.print_job.film.dpi)

    def thumbnail(self) -> Image.Image:
        """Return a small grey picture of the page's layout."""
        return self._draw_page(200).convert("L").reduce(4)

    def _draw_page(self, dpi: int) -> Image.Image:
        film, layout = self.print_job.film, self.print_job.layout
        tiles = [
            (get_label(job), get_tile(result)) for job, result in zip(self.print_job.jobs, self.results, strict=True)
        ]
        heading = f"holotf: {film}. Hold it so that this reads from the pointer's side."
        return draw_page([tile for tile in tiles for _ in range(layout.copies)], heading, layout.paper, dpi)

    def preview(self) -> Image.Image:
        """Return a montage of each hologram's simulated replay on the wall."""
        return tile_pictures(
            [ReplayPreview.from_result(self.print_job.film, result).render_picture() for result in self.results]
        )

    def file(self, suffix: str) -> bytes:
        """Encode the sheet as `save` would.

        Args:
            suffix: ".pdf" or ".png".

        Returns:
            The file's content.
        """
        check_suffix(suffix)
        dpi, (width, height) = self.print_job.film.dpi, PAPERS[self.print_job.layout.paper]
        if suffix == ".png":
            return encode_image(self.image(), dpi=(dpi, dpi))
        return to_pdf(self.image(), dpi, (width / MM_PER_INCH, height / MM_PER_INCH))

    def save(self, path: FilePath) -> None:
        """Write the sheet, lossless and at true size.

        Args:
            path: A file name that ends in .pdf or .png.
        """
        write_atomically(path, self.file(get_suffix(path)), self.print_job.files)


def check_suffix(suffix: str) -> None:
    """Raise HolotfError unless `suffix` is one of SUFFIXES."""
    if suffix not in SUFFIXES:
        raise HolotfError(f"A sheet must end in {' or '.join(SUFFIXES)}, not {suffix!r}.")


def print_sheet(
    pictures: api.Pictures = None,
    *,
    text: str | Sequence[str] | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Sheet:
    """Compute a sheet of holograms to print on a transparency.

    Detail that the beam cannot resolve gives a `HolotfWarning`.

    Args:
        pictures: A path, Pillow image or array, or a list of them. Each gets a hologram.
        text: A string, or a list of them. Each gets a hologram.
        progress: Whether to show a progress bar. By default, only on a terminal.
        **options: Those of `holotf print`, such as `dpi`, `waist` in mm, `wavelength` in nm, `distance` in metres,
            `paper` and `copies`.

    Returns:
        The sheet, to save or preview.
    """
    print_job = PrintJob.from_options(pictures, text, **options)
    api.emit_warnings(print_job.warnings)
    return Sheet(print_job, [api.solve_job(job, progress) for job in print_job.jobs])
