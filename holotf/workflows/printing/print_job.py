"""The content of a sheet, validated before anything is computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from holotf.api import Pictures, to_list
from holotf.errors import HolotfError
from holotf.options import Option, get_options, validated_dataclass
from holotf.planning import parsing
from holotf.planning.plan import Plan
from holotf.planning.settings import OPTIONS
from holotf.workflows.printing.film import Film
from holotf.workflows.printing.page import MAX_PATCHES, PAPERS

PAPER = Option("Paper", "The transparency's size.", str, choices=tuple(PAPERS))
COPIES = Option("Copies", "Patches of each hologram, to cut apart for a class.", int, limits=(1, MAX_PATCHES))


@validated_dataclass
class Layout:
    """The paper size, and the number of patches of each hologram."""

    paper: Annotated[str, PAPER] = "a4"
    copies: Annotated[int, COPIES] = 1


TILE_OPTIONS = {name: replace(OPTIONS[name], length=False) for name in ("window", "invert", "linear", "seed")}
SHEET_OPTIONS = {**get_options(Film), **get_options(Layout)}


@dataclass(frozen=True, eq=False)
class PrintJob:
    """The film, the layout and the tile plans of one sheet."""

    film: Film
    layout: Layout
    jobs: tuple[Plan, ...]  # a tile for each picture, then for each text
    warnings: tuple[HolotfError, ...]  # about poor quality or unused options

    @classmethod
    def from_options(
        cls, pictures: Pictures = None, text: str | Sequence[str] | None = None, **options: Any
    ) -> "PrintJob":
        options = parsing.select_options(options, {*TILE_OPTIONS, *SHEET_OPTIONS})
        film, layout = (
            Film(**_select_options(options, get_options(Film))),
            Layout(**_select_options(options, get_options(Layout))),
        )
        subjects = [{"picture": picture} for picture in to_list(pictures)] + [{"text": each} for each in to_list(text)]
        if not subjects:
            raise HolotfError("Give a picture or text to print.")
        if (count := len(subjects) * layout.copies) > MAX_PATCHES:
            raise HolotfError(f"A sheet holds at most {MAX_PATCHES} holograms, copies included, not {count}.")
        tile_options = _select_options(options, TILE_OPTIONS)
        jobs = tuple(film.create_job(**subject, **tile_options) for subject in subjects)
        warning_messages = [warning for job in jobs for warning in parsing.list_warnings(job, tile_options)]
        warning_messages += map(HolotfError, film.iterate_warnings(jobs))
        return cls(film, layout, jobs, tuple({str(warning): warning for warning in warning_messages}.values()))

    @property
    def files(self) -> tuple[Path, ...]:
        """The input files, which saving must not overwrite."""
        return tuple(file for job in self.jobs for file in job.request.files)


def _select_options(options: Mapping[str, Any], names: Mapping[str, Option]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in names}
