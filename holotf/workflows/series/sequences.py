"""Moving traps: a hologram for each of a list of spot tables."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, Unpack

from holotf import api
from holotf.errors import HolotfError
from holotf.io.sources import get_source_name
from holotf.io.spots import Spot
from holotf.keywords import MethodOptions, SpotTable, expand_signature
from holotf.planning import parsing
from holotf.planning.defaults import DEFAULTS
from holotf.planning.method import MAX_STEPPED_LEVELS
from holotf.planning.plan import Plan
from holotf.result import Result
from holotf.storage.bundles import to_csv
from holotf.workflows.series.videos import format_frame_name

MAX_TABLES = 10_000
LOSS_TOLERANCE = 2e-5  # the loss of a 0.5 % error in amplitude


@expand_signature
def sequence(tables: Iterable[SpotTable], **options: Unpack[MethodOptions]) -> Iterator[Result]:
    """Compute a hologram for each step of moving traps.

    A trap is the same row of every table, and keeps its power and its phase.

    Args:
        tables: The spots of each step, each in a form that `spots=` of `compute` accepts.
        **options: As for `compute`. `iterations` applies to the first step, since the rest need only a few.

    Returns:
        An iterator of one `Result` per table, each computed on demand.
    """
    if isinstance(tables, str | os.PathLike):
        raise HolotfError("A sequence takes a list of spot tables, not one file.")
    return solve_sequence(build_jobs(tables, options))


def build_jobs(tables: Iterable[SpotTable], options: Any) -> Iterator[Plan]:
    """Yield a plan for each table. The plans share a bench, which is read once."""
    tables = iter(tables)
    for table in islice(tables, 1):
        first = api.create_plan(spots=table, **options)
        api.emit_warnings(parsing.list_warnings(first, options))
        yield first
        yield from derive_jobs(first, tables, 2)


def derive_jobs(plan: Plan, tables: Iterable[SpotTable], first_number: int = 1) -> Iterator[Plan]:
    """Yield `plan` with the spots of each table. Error messages number the tables from `first_number`."""
    for number, table in enumerate(tables, first_number):
        try:
            yield plan.replace_options(spots=parsing.load_spots(table))
        except HolotfError as error:
            name = get_source_name(table, f"table {number}")
            raise HolotfError(error if name in str(error) else f"In {name}: {error}") from error


def solve_sequence(plans: Iterable[Plan]) -> Iterator[Result]:
    """Yield each plan's result. A trap with no stated phase is constrained to its phase in the previous step."""
    phases: list[float] = []
    for plan in plans:
        spots = [Spot(*row) for row in plan.settings.spots]
        if phases:
            known = zip(spots, phases, strict=False)
            spots[: len(phases)] = (spot._replace(phase=last) if spot.phase is None else spot for spot, last in known)
            plan = (
                plan if plan.custom.start is None else plan.replace_request(custom=plan.custom.drop_inputs({"start"}))
            )
            has_all_phases = all(spot.phase is not None for spot in spots) and not plan.faults
            result = _solve_step(plan, spots) if has_all_phases else api.solve_job(plan.replace_options(spots=spots))
        else:
            uses_default_iterations = not (plan.request.method.iterations or plan.faults)
            result = api.solve_job(
                plan.replace_options(iterations=DEFAULTS["iterations"]["sequence_start"].value)
                if uses_default_iterations
                else plan,
                progress=False,
            )
        yield result
        phases = [float(result.spot_phases[k]) if spot.phase is None else spot.phase for k, spot in enumerate(spots)]


def _solve_step(plan: Plan, spots: list[Spot]) -> Result:
    """Solve in a few iterations: with known phases, the superposition of the traps' waves is nearly the solution."""
    plan = plan.replace_options(
        spots=spots, iterations=min(DEFAULTS["iterations"]["sequence_step"].value, plan.iterations)
    )
    # With few levels, quantisation completes only at the last iteration.
    may_stop = plan.levels > MAX_STEPPED_LEVELS and not plan.custom.loss
    return replace(api.solve_job(plan, callback=lambda record: may_stop and record.loss < LOSS_TOLERANCE), stopped=None)


def iterate_files(plans: list[Plan]) -> Iterator[tuple[str, bytes]]:
    """Yield (name, content) for each step's image, then for a table of each trap's power fraction and phase."""
    rows = []
    for step, result in enumerate(solve_sequence(plans), 1):
        traps = enumerate(zip(result.spot_powers, result.spot_phases, strict=True), 1)
        rows += [{"step": step, "trap": trap, "achieved": power, "phase": phase} for trap, (power, phase) in traps]
        yield format_frame_name(step, len(plans)), result.file(".png")
    yield "steps.csv", to_csv(rows)
