"""Editing the spots: in a table, or by a click on the replay field. Either turns a grid or a ring into a table."""

import hashlib
import math
from functools import partial
from typing import Any

import streamlit as st

from holotf.dashboard import choices
from holotf.dashboard.controls import set_values
from holotf.io.spots import MAX_CHARGE, Spot
from holotf.io.tables import format_spots
from holotf.units import Extent, to_millimetres

_column = partial(st.column_config.NumberColumn, width=74)


def add_spot(field_mm: float | None, x: float, y: float) -> None:
    """`x` and `y` are fractions of the field. The new spot takes the last one's power, and its kind of place."""
    spots = choices.spots()
    at: list[Extent] = [round(x, 4), round(y, 4)]
    if field_mm and isinstance(spots[-1][0], str):
        at = [f"{(each - 0.5) * field_mm:.4g}mm" for each in (x, y)]
    set_values(layout="table", table=format_spots([*spots, (*at, spots[-1][2])]))


def editor(field_mm: float | None, height: int) -> None:
    """Places are in mm if the field has a width. A cell that is not edited keeps its own spelling."""
    spots = [Spot(*row) for row in choices.spots()]
    shown = [_cells(spot, field_mm) for spot in spots]
    place = {
        "required": True,
        "format": "%.5g",
        "help": "From the zero order." if field_mm else "A fraction of the field.",
    }
    columns = {axis: _column(f"{axis}, mm" if field_mm else axis, **place) for axis in "xy"} | {  # type: ignore[arg-type]
        "z": _column("z, mm", default=0.0, format="%.5g", help="Beyond the lens's focal plane."),
        "power": _column("Power", default=1.0, min_value=0.0, format="%.5g"),
        "phase": _column("Phase", format="%.4g", help="In radians. Empty: free."),
        "charge": _column("Charge", default=0, min_value=-MAX_CHARGE, max_value=MAX_CHARGE, step=1),
    }
    key = "spots-" + hashlib.sha256(repr(shown).encode()).hexdigest()[:12]  # other spots get a fresh editor
    st.data_editor(shown, key=key, column_config=columns, num_rows="dynamic", height=height, placeholder="")
    edits = st.session_state[key]
    rows = [
        _edited(spot, edits["edited_rows"].get(k, {}), field_mm)
        for k, spot in enumerate(spots)
        if k not in edits["deleted_rows"]
    ]
    rows += [
        _edited(Spot(0, 0), row, field_mm) for row in edits["added_rows"] if None not in (row.get("x"), row.get("y"))
    ]
    if rows and rows != spots:
        set_values(layout="table", table=format_spots(rows))
        st.rerun()


def _cells(spot: Spot, field_mm: float | None) -> dict[str, Any]:
    def place(at: Extent) -> float:
        return to_millimetres(at) if isinstance(at, str) else (at - 0.5) * field_mm if field_mm else at

    cells = {"x": place(spot.x), "y": place(spot.y), "z": to_millimetres(spot.z or "0mm"), "power": spot.power}
    return cells | {"phase": math.nan if spot.phase is None else spot.phase, "charge": spot.charge}


def _edited(spot: Spot, cells: dict[str, Any], field_mm: float | None) -> Spot:
    changes = {
        name: cell for name, cell in cells.items() if name in Spot._fields and (cell is not None or name not in "xy")
    }
    for name, cell in changes.items():
        if cell is None or (name == "z" and not cell):
            changes[name] = Spot._field_defaults[name]
        elif name == "z" or (name in "xy" and field_mm):
            changes[name] = f"{cell:.12g}mm"
    return spot._replace(**changes)
