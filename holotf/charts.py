"""Picture rows and Plotly figures, for the dashboard and for saved reports.

Figures are built from plain dictionaries without validation, which is too slow for live updates.
"""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import plotly.graph_objects as go
from PIL import Image

from holotf.io.images import to_data_url, to_uint8
from holotf.planning.solution import Record
from holotf.targets.window import WHOLE_FIELD, Window

COLOURS = ("#12a66a", "#e8833a", "#4c8dea", "#c065d8", "#d9b310", "#e0566b")
GREY = "#8a9199"
PREVIEW_SIDE = 640  # pixels; the preview of a larger picture is subsampled to fit
AXIS_TITLES = {"iteration": "Iteration", "seconds": "Seconds", "evaluations": "Gradient evaluations"}
PREVIEW_JPEG_QUALITY = 90
MAX_SUBDECADE_TICK_RATIO = 300  # max / min of a log axis; a wider range has ticks at powers of ten only


@dataclass(frozen=True)
class Picture:
    """A titled greyscale image. `pixels` is uint8, bool, or float from 0 to 1."""

    title: str
    pixels: np.ndarray
    aspect: float | None = None  # width / height, if the pixels are not square
    zoom_group: str | None = None  # pictures of one group zoom together

    @property
    def width(self) -> float:
        """The width, in units of the picture's height."""
        return self.aspect or self.pixels.shape[1] / self.pixels.shape[0]

    @property
    def image(self) -> Image.Image:
        return Image.fromarray(to_uint8(self.pixels) if self.pixels.dtype.kind == "f" else self.pixels)


@dataclass(frozen=True)
class PictureRow:
    """A row of pictures, encoded for the browser."""

    pictures: list[dict[str, Any]]
    height: int  # maximum, in screen pixels, including the titles
    is_field: bool = False  # whether the picture is a whole replay field, with the zero order
    axes: Window | None = None  # the extent of a single picture, in tick units
    window: Window | None = None
    twin: bool = False


@dataclass(frozen=True)
class Curve:
    """One labelled series of a line chart."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    colour: str = COLOURS[0]
    style: str = "solid"  # or "dash", "dot", "markers", or "measured" for a line with a dot at each point


def create_history_curve(label: str, history: Sequence[Record], x: str, y: str, colour: str) -> Curve:
    """Return the curve of field `y` against field `x` of `history`, skipping records whose `y` is NaN."""
    measured = [record for record in history if not math.isnan(getattr(record, y))]
    xs, ys = ([getattr(record, name) for record in measured] for name in (x, y))
    return Curve(label, xs, ys, colour)


def _create_figure(data: list[dict[str, Any]], **layout: Any) -> go.Figure:
    return go.Figure({"data": data, "layout": {"template": {}, **layout}}, _validate=False)


def _encode_picture(picture: Picture, group: str | int, is_preview: bool) -> dict[str, Any]:
    stride = math.ceil(max(picture.pixels.shape) / PREVIEW_SIDE) if is_preview else 1
    image = replace(picture, pixels=picture.pixels[::stride, ::stride]).image
    lossy = is_preview and image.mode != "1"
    source = to_data_url(image, "jpeg", quality=PREVIEW_JPEG_QUALITY) if lossy else to_data_url(image, compress_level=1)
    shape = {"aspect": float(picture.width), "columns": image.width, "rows": image.height}
    return {"title": picture.title, "source": source, "group": group, **shape}


def create_picture_row(pictures: Sequence[Picture], height: int, is_preview: bool = False) -> PictureRow:
    """Return `pictures` as a row that can be zoomed to single pixels.

    With `is_preview`, they are subsampled and compressed lossily, which is faster.
    """
    return PictureRow(
        [_encode_picture(each, each.zoom_group or k, is_preview) for k, each in enumerate(pictures)], height
    )


def create_field_map(
    pixels: np.ndarray, window: Window | None, twin: bool, height: int, field_mm: float | None = None
) -> PictureRow:
    """Return the whole replay field, with its zero order, the window and the twin marked."""
    return replace(
        create_row_with_axes(pixels, "", WHOLE_FIELD, field_mm, height), is_field=True, window=window, twin=twin
    )


def create_row_with_axes(
    pixels: np.ndarray, title: str, part: Window, field_mm: float | None, height: int
) -> PictureRow:
    """Return the region `part` of the replay field, with axes in mm from the zero order if `field_mm` is set."""
    if field_mm:
        part = Window(
            (part.left - 0.5) * field_mm, (part.top - 0.5) * field_mm, *(side * field_mm for side in part[2:])
        )
        title = f"{title}: mm from the zero order" if title else "mm from the zero order"
    return replace(create_picture_row([Picture(title, pixels)], height), axes=part)


def plot_traps(x: np.ndarray, y: np.ndarray, z: np.ndarray, powers: np.ndarray, unit: str, height: int) -> go.Figure:
    """Return a 3D scatter plot of spots, coloured by power fraction. `x` and `y` are in `unit`, and `z` in mm."""
    scale = {"title": {"text": "Light"}, "tickformat": ".2%", "thickness": 10, "len": 0.7}
    marker = {"size": 6 if len(x) < 200 else 2, "color": powers.tolist(), "colorscale": "Viridis", "colorbar": scale}
    marker |= {"cmin": 0, "cmax": float(powers.max())}
    points = {"type": "scatter3d", "mode": "markers", "x": x.tolist(), "y": y.tolist(), "z": z.tolist()}
    points |= {"marker": marker, "hovertemplate": "%{x:.4g}, %{y:.4g}, %{z:.4g}: %{marker.color:.2%}<extra></extra>"}
    scene = {f"{axis}axis": {"title": {"text": f"{axis}, {'mm' if axis == 'z' else unit}"}} for axis in "xyz"}
    layout: dict[str, Any] = {
        "aspectmode": "cube",
        "camera": {"eye": {"x": 1.0, "y": -2.0, "z": 1.0}},
        "uirevision": "traps",
    }
    scene["yaxis"]["autorange"] = "reversed"  # type: ignore[assignment]
    return _create_figure(
        [points], scene=scene | layout, height=height, margin=dict.fromkeys("lrtb", 0), uirevision="traps"
    )


def plot_curves(
    lines: Sequence[Curve], x_title: str, y_title: str, height: int = 320, log: str = "y", legend: bool = True
) -> go.Figure:
    """Return a line chart; `log` names its logarithmic axes."""
    xs, ys = ([value for line in lines for value in getattr(line, name)] for name in "xy")
    x, y = (
        {"title": {"text": title, "standoff": 12}, "automargin": True}
        | (_create_log_axis(values) if name in log else {})
        for name, title, values in (("x", x_title, xs), ("y", y_title, ys))
    )
    data = [_create_trace(curve) for curve in lines]
    if "x" in log and 0 in xs:
        x |= _create_log1p_axis(max(xs))
        hover = "%{customdata}: %{y:.3g}"
        for line in data:
            line |= {"x": [value + 1 for value in line["x"]], "customdata": line["x"], "hovertemplate": hover}
    legend_layout = {"orientation": "h", "y": 1, "yanchor": "bottom"}
    margin = {"l": 0, "r": 10, "t": 30 if legend else 5, "b": 0}
    return _create_figure(data, xaxis=x, yaxis=y, height=height, margin=margin, legend=legend_layout, showlegend=legend)


def _create_log_axis(values: list[float]) -> dict[str, Any]:
    """Return a log axis with ticks at 1, 2 and 5 if `values` span few decades, and else at powers of ten."""
    if not values or max(values) >= MAX_SUBDECADE_TICK_RATIO * min(values):
        return {"type": "log", "dtick": 1, "exponentformat": "power"}
    # Within a factor of 3 there may be no 1, 2 or 5 to label.
    return {"type": "log", "tickformat": ".3~g"} | ({"dtick": "D2"} if max(values) > 3 * min(values) else {})


def _create_log1p_axis(max_count: float) -> dict[str, Any]:
    """Return the ticks for a count plotted at log(1 + count), which keeps 0 on the axis."""
    ticks = [0, *(digit * 10**power for power in range(7) for digit in ((1, 2, 5) if max_count <= 500 else (1,)))]
    return {"tickmode": "array", "tickvals": [tick + 1 for tick in ticks], "ticktext": list(map(str, ticks))}


def _create_trace(curve: Curve) -> dict[str, Any]:
    markers_only = curve.style == "markers" or len(curve.x) == 1
    return {
        "type": "scatter",
        "name": html.escape(curve.label, quote=False),
        "x": list(curve.x),
        "y": list(curve.y),
        "mode": "markers" if markers_only else "lines+markers" if curve.style == "measured" else "lines",
        "line": {"color": curve.colour, "dash": curve.style if curve.style in ("dash", "dot") else "solid", "width": 2},
        "marker": {"color": curve.colour, "size": 9 if markers_only else 5},
    }
