"""The comparison's figures and tables, on a page or in files."""

import html
import io
import os
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from holotf import charts
from holotf.charts import COLOURS, GREY, Curve
from holotf.io.atomic import check_output, make_directory
from holotf.io.images import encode_image, to_data_url
from holotf.planning.plan import Plan
from holotf.planning.solution import Record
from holotf.storage.bundles import to_csv
from holotf.targets.text import FONT
from holotf.teaching import comparison
from holotf.teaching.comparison import ComparisonResult
from holotf.teaching.trial import Trial

FILES = ("report.html", "reconstructions.png", "errors.png", "results.csv", "history.csv")
ERROR_TITLE = "MSE of the rounded hologram"


def build_error_curves(runs: Sequence[tuple[Plan, Sequence[Record]]], x_field: str) -> list[Curve]:
    """Return each run's MSE against the history field `x_field`, with the reference lines."""
    lines = [
        charts.create_history_curve(comparison.format_label(job), history, x_field, "mse", colour)
        for (job, history), colour in zip(runs, COLOURS, strict=False)
    ]
    span = [0, max(line.x[-1] for line in lines)]
    lines.append(Curve("Random hologram, this picture", span, [runs[0][1][0].mse] * 2, GREY, "dash"))
    for (name, error), colour in zip(comparison.PAPER_ERRORS.items(), COLOURS[:2], strict=True):
        lines.append(Curve(f"Paper's mandrill, {name}: {error}", span, [error] * 2, colour, "dot"))
    return lines


def build_sweep_curves(trials: Sequence[Trial]) -> list[Curve]:
    """Return each method's final error against its learning rate."""
    points: dict[str, list[tuple[float, float]]] = {}
    for trial in trials:
        if rate := trial.job.learning_rate:
            points.setdefault(comparison.format_label(trial.job), []).append((rate, trial.mse))
    return [
        Curve(name, [rate for rate, _ in sorted(pairs)], [mse for _, mse in sorted(pairs)], colour)
        for (name, pairs), colour in zip(points.items(), COLOURS, strict=False)
    ]


def _list_tiles(trial: Trial) -> list[tuple[str, Image.Image]]:
    return [
        ("Target", trial.target),
        *((f"{iteration}: MSE {mse:.2g}", tile) for iteration, mse, tile in trial.snapshots),
    ]


def render_gallery(trials: Sequence[Trial]) -> str:
    """Return the images of `render_montage` as HTML: one method per row on a wide screen, two images on a phone."""
    grid = "display:grid;grid-template-columns:repeat(auto-fill,minmax(max(124px,12.5%),1fr));gap:6px"
    parts = []
    for trial in trials:
        html_figures = (
            f"<figure style='margin:0'><figcaption style='font-size:13px'>{title}</figcaption>"
            f"<img alt='' style='width:100%' src='{to_data_url(tile)}'></figure>"
            for title, tile in _list_tiles(trial)
        )
        name = html.escape(comparison.format_label(trial.job))
        parts.append(f"<p style='margin:1em 0 0'><b>{name}</b></p><div style='{grid}'>{''.join(html_figures)}</div>")
    return "".join(parts)


def render_montage(trials: Sequence[Trial], footnote: str) -> Image.Image:
    """Return the paper's Fig. 2: a row per method, with the target and the reconstruction at each snapshot."""
    font, line, gap = ImageFont.truetype(FONT, 14), 20, 6
    step_x, step_y = trials[0].target.width + gap, trials[0].target.height + 3 * line
    width = step_x * (1 + max(len(trial.snapshots) for trial in trials)) + gap
    notes = _wrap_text(footnote, width // 9)  # the font's mean character width is under 9 pixels
    sheet = Image.new("L", (width, step_y * len(trials) + line * len(notes)), 255)
    draw = ImageDraw.Draw(sheet)
    for row, trial in enumerate(trials):
        draw.text((gap, row * step_y + gap), comparison.format_label(trial.job), 0, font)
        for column, (title, tile) in enumerate(_list_tiles(trial)):
            draw.text((gap + column * step_x, row * step_y + gap + line), title, 90, font)
            sheet.paste(tile, (gap + column * step_x, row * step_y + gap + 2 * line))
    for index, note in enumerate(notes):
        draw.text((gap, step_y * len(trials) + line * index), note, 90, font)
    return sheet


def describe_provenance(comparison_result: ComparisonResult) -> str:
    """Return two lines: what was run, and the paper's citation."""
    program = f"Simulated by holotf on the {comparison_result.trials[0].device}"
    return f"{program}: {comparison_result.description}\nAfter {comparison.CITATION}."


def _wrap_text(text: str, line_length: int) -> list[str]:
    return [line for paragraph in text.splitlines() for line in textwrap.wrap(paragraph, line_length)]


def format_table(trials: Sequence[Trial]) -> list[dict[str, str]]:
    """Return a row of display strings for each trial, keyed by column heading."""
    return [
        {
            "Method": comparison.format_label(trial.job),
            "Rate": f"{row['learning_rate'] or '–'}",
            "MSE": f"{row['mse']:.2g}",
            "PSNR, dB": f"{row['psnr']:.1f}",
            "On a screen, dB": f"{row.get('optical_psnr', row['psnr']):.1f}",
            "Evaluations": str(row["evaluations"]),
            "Seconds": f"{row['seconds']:.2f}",
        }
        for trial, row in zip(trials, comparison.build_table(trials), strict=True)
    ]


def format_text_table(trials: Sequence[Trial]) -> str:
    """Return `format_table` as aligned plain text."""
    rows = format_table(trials)
    widths = {name: max(len(name), *(len(row[name]) for row in rows)) for name in rows[0]}
    lines = [{name: name for name in widths}, *rows]
    return "\n".join("  ".join(line[name].ljust(width) for name, width in widths.items()).rstrip() for line in lines)


def check_output_directory(directory: Path, inputs: Iterable[Path]) -> None:
    """Create `directory` and check its outputs. An existing file is replaced only if all of FILES are present."""
    make_directory(directory)
    holds_report = all(os.path.isfile(directory / name) for name in FILES)
    for name in FILES:
        check_output(directory / name, inputs, may_replace=holds_report)


def render_file(name: str, comparison_result: ComparisonResult) -> bytes:
    """Return the content of the file `name`, one of FILES."""
    trials, all_trials = comparison_result.trials, comparison_result.all_trials
    if name == "results.csv":
        return to_csv(comparison.build_table(all_trials))
    if name == "history.csv":
        return to_csv(
            {key: row[key] for key in ("algorithm", "loss", "learning_rate")}
            | {"objective" if key == "loss" else key: value for key, value in record._asdict().items()}
            for trial, row in zip(all_trials, comparison.build_table(all_trials), strict=True)
            for record in trial.history
        )
    if name == "reconstructions.png":
        return encode_image(render_montage(trials, describe_provenance(comparison_result)))
    runs = [(trial.job, trial.history) for trial in trials]
    plots = [(build_error_curves(runs, x_field), title, "y") for x_field, title in charts.AXIS_TITLES.items()]
    if comparison_result.swept:
        plots.append((build_sweep_curves(all_trials), "Learning rate", "xy"))
    return (
        _render_png(plots, describe_provenance(comparison_result))
        if name == "errors.png"
        else _render_html(comparison_result, plots)
    )


def _render_html(comparison_result: ComparisonResult, plots: list[Any]) -> bytes:
    html_figures = (
        charts.plot_curves(lines, title, ERROR_TITLE, 440, log).to_html(full_html=False, include_plotlyjs=index == 0)
        for index, (lines, title, log) in enumerate(plots)
    )
    paragraphs = (
        *describe_provenance(comparison_result).splitlines(),
        comparison.describe_ranking(comparison_result.trials),
    )
    return (
        "<!doctype html><meta charset=utf-8><title>holotf: the paper's experiment</title>"
        "<body style='font-family:sans-serif;max-width:70rem;margin:2rem auto'><h1>The paper's experiment</h1>"
        f"{''.join(f'<p>{html.escape(text)}' for text in paragraphs)}"
        f"<pre>{html.escape(format_text_table(comparison_result.all_trials))}</pre>"
        f"{render_gallery(comparison_result.trials)}{''.join(html_figures)}<p>{comparison.MANDRILL}"
    ).encode()


def _render_png(plots: list[Any], footnote: str) -> bytes:
    """Draw `plots` with Matplotlib, since Plotly needs a browser to export a PNG."""
    from matplotlib.figure import Figure

    figure = Figure((5 * len(plots), 5), layout="constrained")
    for axes, (lines, title, log) in zip(figure.subplots(1, len(plots)), plots, strict=True):
        for line in lines:
            style = {"dash": "--", "dot": ":"}.get(line.style, "-")
            axes.plot(line.x, line.y, style, color=line.colour, label=line.label)
        axes.set(xlabel=title, ylabel=ERROR_TITLE, yscale="log", xscale="log" if "x" in log else "linear")
    figure.legend(handles=figure.axes[0].lines, loc="outside upper center", ncols=4, frameon=False)
    figure.supxlabel("\n".join(_wrap_text(footnote, 65 * len(plots))), fontsize="small", parse_math=False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=120)
    return buffer.getvalue()
