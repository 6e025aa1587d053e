"""Many holograms with the Make page's settings: a video's frames, or a batch of pictures."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import streamlit as st
from PIL import Image
from streamlit.runtime.uploaded_file_manager import UploadedFile

from holotf.dashboard import browser, choices
from holotf.dashboard.activity import activity_of, begin, solve
from holotf.dashboard.controls import plain
from holotf.dashboard.uploads import named
from holotf.dashboard.widgets import button, buttons, errors_shown, held, remarks, uploader
from holotf.errors import HolotfError
from holotf.io.images import to_data_url
from holotf.io.journal import JOURNAL_FILE_NAME, TABLE_FILE_NAME, Row, encode_table
from holotf.io.videos import Video
from holotf.planning.plan import Plan
from holotf.storage.bundles import create_zip
from holotf.storage.formats import check_format
from holotf.workflows.series import batches, videos
from holotf.workflows.series.frames import create_template

MOST_FRAMES, MOST_PICTURES, MOST_BYTES = 300, 100, 400e6  # the dashboard holds them all in memory
SHOWN_SIDE, USUAL_FPS = 384, 10
KINDS = {"video": "A video", "batch": "A batch of pictures"}


class Made(NamedTuple):
    rows: list[Row]
    archive: bytes
    animation: str | None = None  # as a data URL
    notices: tuple[str, ...] = ()


def page() -> None:
    st.header("Video and batches")
    kind = buttons("series", KINDS, label_visibility="collapsed", width="content")
    with errors_shown():
        panel = f"{plain(choices.bench().slm.label)}, {choices.levels()} levels{', in colour' * choices.in_colour()}"
        st.markdown(f"With the **Make** page's settings: {panel}.")
    if kind == "video":
        label = f"A video, a GIF or a multi-page TIFF, of up to {MOST_FRAMES} frames"
        uploader(label, "All the frames share one exposure. For more, use holotf video.", "video_upload", _start_video)
    else:
        with st.container(key="batch_upload"):
            label = f"Up to {MOST_PICTURES} pictures. A bad file is named, and the rest go on."
            held(st.file_uploader, "batch_file", [], _start_batch, label=label, accept_multiple_files=True)
    if made := activity_of(kind):
        _show(made, kind)


def _show(made: Made, kind: str) -> None:
    good = sum("error" not in row for row in made.rows)
    send = partial(browser.download, f"{kind}-holograms.zip", made.archive)
    about = f"With their figures in {TABLE_FILE_NAME}."
    if kind == "video":
        rate = "" if "duration" in made.rows[0] else f" --fps {USUAL_FPS}"
        about += f" Unpack them, and play them with holotf project DIRECTORY{rate}."
    button(f"Download {good} hologram{'s' * (good != 1)}", send, icon=":material/download:", type="primary", help=about)
    remarks(made.notices)
    for row in made.rows:
        if "error" in row:
            st.warning(plain(row["error"] if row["picture"] in row["error"] else f"{row['picture']}: {row['error']}"))
    left, right = st.columns(2) if made.animation else (None, st.container())
    if left:
        left.container(key="playing").image(str(made.animation), "The reconstruction, simulated", width="stretch")
    names = {
        "frame": "Frame",
        "picture": "Picture",
        "hologram": "Hologram",
        "duration": "Duration, s",
        "psnr": "PSNR, dB",
        "typical_psnr": "Typical PSNR, dB",
        "efficiency": "Efficiency",
        "notices": "Notes",
    }
    if good:
        right.dataframe(
            [
                {label: row[name] for name, label in names.items() if name in row}
                for row in made.rows
                if "error" not in row
            ],
            hide_index=True,
            placeholder="",
        )


def _template(options: dict[str, Any]) -> Plan:
    check_format(template := create_template(options, warn=False), ".png")
    return template


def _start_video(file: UploadedFile) -> None:
    options, video = choices.picture_options(), Video(named(file.getvalue(), file.name), MOST_FRAMES)
    begin("video", _frames(video, videos.apply_video_defaults(_template(options))))


def _frames(video: Video, template: Plan) -> Iterator[Any]:
    files, rows, seen = {}, [], []
    yield 0, "Looking through the video for its exposure"
    count = (film := videos.VideoPlan.from_video(video, template)).frame_count
    for row, content, picture in videos.solve_in_memory(film, solve):
        files[row["hologram"]] = content
        rows.append(row)
        picture.thumbnail((SHOWN_SIDE, SHOWN_SIDE))
        seen.append(picture)
        _check_size(len(content) * count, "holotf video")
        yield len(rows) / count, f"Frame {len(rows)} of {count}"
    files |= {TABLE_FILE_NAME: encode_table(rows, videos.COLUMNS), JOURNAL_FILE_NAME: film.encode_journal(rows)}
    yield Made(rows, create_zip(files.items()), _animation(seen, film.durations), film.warnings)


def _animation(frames: list[Image.Image], durations: tuple[float | None, ...]) -> str:
    return to_data_url(
        frames[0],
        "webp",
        save_all=True,
        append_images=frames[1:],
        duration=[round(1000 * (seconds or 1 / USUAL_FPS)) for seconds in durations],
        quality=90,
        loop=0,
    )


def _start_batch(uploads: list[UploadedFile]) -> None:
    if len(uploads) > MOST_PICTURES:
        raise HolotfError(f"The dashboard takes {MOST_PICTURES} pictures at a time: use holotf batch for more.")
    if uploads:
        files = [named(each.getvalue(), each.name) for each in uploads]
        begin("batch", _pictures(files, _template(choices.picture_options())))


def _pictures(uploads: list[io.BytesIO], template: Plan) -> Iterator[Any]:
    files, rows = dict[str, bytes](), []
    yield 0, f"Picture 1 of {len(uploads)}"
    for row, content in batches.solve_in_memory(template, uploads, ".png", solve):
        rows.append(row)
        files |= {row["hologram"]: content} if content else {}
        _check_size(sum(map(len, files.values())), "holotf batch")
        yield len(rows) / len(uploads), f"Picture {min(len(rows) + 1, len(uploads))} of {len(uploads)}"
    yield Made(rows, create_zip((files | {TABLE_FILE_NAME: encode_table(rows, batches.COLUMNS)}).items()))


def _check_size(size: float, command: str) -> None:
    if size > MOST_BYTES:
        raise HolotfError(f"These holograms take more than the dashboard's {MOST_BYTES / 1e6:.0f} MB: use {command}.")
