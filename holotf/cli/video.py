"""The `holotf video` command."""

from functools import partial
from pathlib import Path
from typing import Any

from holotf.cli.engine_runner import run_with_engine
from holotf.cli.options import Parser, add_picture_options
from holotf.io.journal import TABLE_FILE_NAME
from holotf.io.videos import Video
from holotf.workflows.series import videos


def add_options(parser: Parser) -> None:
    """Add the options of `holotf video` to `parser`."""
    parser.add_argument("source", type=Path, metavar="FILE", help="a video, a GIF or a multi-page TIFF")
    help_text = "for 0001.png, 0002.png and so on: new, or one to resume"
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIRECTORY", help=help_text)
    add_picture_options(parser)


def run_command(source: Path, output: Path, **options: Any) -> None:
    """Make a hologram of each frame of a video."""
    video, template = Video(source), videos.build_video_template(options)
    rows = run_with_engine(partial(videos.write_video, video, template, output))
    fps = "" if video.fps else " --fps 10"
    print(
        f"{output}: {len(rows)} holograms, with their figures in {TABLE_FILE_NAME}. Play them: holotf project "
        f"{output}{fps}"
    )
