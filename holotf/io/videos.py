"""The frames of a video, an animation or a stack of pages, one at a time."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import chain, pairwise
from typing import IO, Any

import numpy as np

from holotf.errors import HolotfError
from holotf.io.images import identify_image
from holotf.io.rasters import Raster, convert_tiff, read_rasters
from holotf.io.sources import Source, get_source_name, read_bytes, translate_errors
from holotf.io.tiffs import TIFF_MAGIC, TiffStack

MAX_FRAMES, MAX_SIDE = 100_000, 8192
# FFmpeg also reads playlists, which would let a file name other files and hosts.
CONTAINERS = "mov,matroska,avi,gif,apng,mpegts,mpeg,ogg,flv,asf,h264,hevc,yuv4mpegpipe"
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's native ones drop a WebM's alpha
TRAILERS = {"gif": b";", "apng": b"IEND\xaeB`\x82"}  # of containers whose header has no duration
DEFAULT_WEBP_DURATION = 100  # ms, for a frame that states 0, as in browsers and as FFmpeg does for a GIF
TRUNCATION_TOLERANCE = 1.5  # frame periods; above 1, since the last frame may have no duration


class Video:
    """A video file whose frames can be iterated repeatedly.

    Each frame has its duration in `info["seconds"]`, if the file specifies one. `is_truncated` is valid after a
    complete iteration.
    """

    def __init__(self, source: Source, max_frames: int = MAX_FRAMES) -> None:
        self.source, self._max_frames, self.name = source, max_frames, get_source_name(source, "The video")
        self.fps: float | None = None
        self.is_truncated = False
        with self._open_checked() as file:
            header = file.read(12)
            file.seek(0)
            if header.startswith(TIFF_MAGIC):
                self._read_frames = self._read_tiff
                self._check_limits(len(TiffStack(file, self.name)), (0,))
            elif header[8:] == b"WEBP":  # FFmpeg does not decode its animations
                self._read_frames = self._read_webp
                with identify_image(read_bytes(source), self.name) as image:
                    self._check_limits(getattr(image, "n_frames", 1), image.size)
                self.fps = 1 / float(np.mean([frame.info["seconds"] for frame in self]))
            else:
                self._read_frames = self._read_container
                with _open_container(file) as container:
                    stream = container.streams.video[0]
                    self.fps = float(stream.average_rate or stream.guessed_rate or 0) or None
                    self._check_limits(stream.frames, (stream.cctx.width, stream.cctx.height))

    def _check_limits(self, count: int, size: tuple[int, ...]) -> None:
        if count > self._max_frames:
            raise HolotfError(
                f"{self.name} has more than {self._max_frames} frames, which is the limit here: cut it into parts."
            )
        if max(size) > MAX_SIDE:
            raise HolotfError(f"{self.name} is more than {MAX_SIDE} pixels across: save a smaller copy.")

    def compute_digest(self) -> str:
        with self._open_stream() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _open_stream(self) -> io.BytesIO | io.BufferedReader:
        try:
            return (
                io.BytesIO(self.source.getvalue())
                if isinstance(self.source, io.BytesIO)
                else open(os.fspath(self.source), "rb")
            )
        except OSError as error:
            raise HolotfError(f"Cannot read {self.name}: {error.strerror}.") from error

    @contextmanager
    def _open_checked(self) -> Iterator[IO[bytes]]:
        error_message = f"{self.name} is cut off or damaged, or not a video, a GIF or a multi-page TIFF."
        with self._open_stream() as file, translate_errors(error_message, self.name):
            yield file

    def __iter__(self) -> Iterator[Raster]:
        with self._open_checked() as file:
            for count, raster in enumerate(self._read_frames(file), 1):
                self._check_limits(count, raster.values.shape[:2])
                yield raster

    def _read_tiff(self, file: IO[bytes]) -> Iterator[Raster]:
        return convert_tiff(TiffStack(file, self.name), self.name)

    def _read_webp(self, file: IO[bytes]) -> Iterator[Raster]:
        for raster in read_rasters(self.source):  # Pillow needs the whole content, so `file` is not streamed
            seconds = (raster.info.get("duration") or DEFAULT_WEBP_DURATION) / 1000
            yield replace(raster, name=self.name, info={"seconds": seconds})

    @cached_property
    def _reformatter(self) -> Any:
        """One reformatter for all iterations: it caches the HDR look-up table, which takes seconds to build."""
        from av.video.reformatter import VideoReformatter

        return VideoReformatter()

    def _read_container(self, file: IO[bytes]) -> Iterator[Raster]:
        info = {}
        with _open_container(file) as container:
            stream = container.streams.video[0]
            aspect_ratio = float(stream.sample_aspect_ratio or 1)
            for frame, next_frame in pairwise(chain(self._decode_frames(file, container), [None])):
                assert frame is not None
                if "gamma" in frame.metadata:  # an APNG's gAMA comes with its first frame only
                    info["gamma"] = float(Fraction(frame.metadata["gamma"]))
                size = round(frame.width * max(aspect_ratio, 1)), round(frame.height / min(aspect_ratio, 1))
                self._check_limits(0, size)
                seconds = _measure_duration(frame, next_frame, stream) or (self.fps and 1 / self.fps)
                values, opacity = _convert_frame(frame, size, self._reformatter)
                yield Raster(self.name, values, opacity, info=info | {"seconds": seconds})

    def _decode_frames(self, file: IO[bytes], container: Any) -> Iterator[Any]:
        """Yield the decoded frames, and then set `is_truncated`, since FFmpeg treats end of file as a normal end."""
        import av

        stream = container.streams.video[0]
        decoder, end_seconds, is_corrupt = stream.cctx, 0.0, False
        if decoder.name in ALPHA_DECODERS and "1" in map(stream.metadata.get, ("alpha_mode", "ALPHA_MODE")):
            decoder = av.CodecContext.create(ALPHA_DECODERS[decoder.name], "r")
        for packet in container.demux():  # the stated duration may be that of a longer audio stream
            if (timestamp := packet.dts if packet.pts is None else packet.pts) is not None:
                end_seconds = max(end_seconds, float((timestamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index == stream.index:
                for frame in decoder.decode(packet):
                    is_corrupt = frame.is_corrupt or packet.is_corrupt
                    yield frame
        if trailer := TRAILERS.get(container.format.name):
            file.seek(-len(trailer), os.SEEK_END)
            self.is_truncated = file.read() != trailer
            return
        period = 1 / (self.fps or 1)
        # FFmpeg scales an AVI's duration down to the bytes present, but keeps its header's frame count.
        is_avi = container.format.name == "avi"
        stated_seconds = float(stream.frames * stream.time_base) if is_avi else (container.duration or 0) / av.time_base
        self.is_truncated = is_corrupt or stated_seconds - end_seconds > TRUNCATION_TOLERANCE * period


def _open_container(file: IO[bytes]) -> Any:
    import av

    return av.open(file, "r", container_options={"format_whitelist": CONTAINERS})


def _measure_duration(frame: Any, next_frame: Any, stream: Any) -> float:
    """Return `frame`'s duration in seconds, or 0. Timestamps take priority: Matroska stores a nominal duration."""
    has_timestamps = next_frame is not None and None not in (frame.pts, next_frame.pts) and next_frame.pts > frame.pts
    return float((next_frame.pts - frame.pts if has_timestamps else frame.duration) * stream.time_base)


def _convert_frame(frame: Any, size: tuple[int, int], reformatter: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Return oriented RGB at `size` and full bit depth, and its opacity. HDR is clipped at its reference white."""
    from av.video.reformatter import ColorPrimaries, ColorTrc

    components = frame.format.components
    has_alpha = any(component.is_alpha for component in components) or frame.format.has_palette
    is_hdr = frame.color_trc in (ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084)
    is_deep = components[0].bits > 8 and not is_hdr
    pixel_format = (("rgb24", "rgba"), ("rgb48le", "rgba64le"))[is_deep][has_alpha]
    to_sdr = {"dst_color_trc": ColorTrc.BT709, "dst_color_primaries": ColorPrimaries.BT709} if is_hdr else {}
    pixels = reformatter.reformat(frame, *size, pixel_format, **to_sdr).to_ndarray()
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        pixels = _apply_display_matrix(pixels, np.frombuffer(matrix, np.int32).reshape(3, 3))
    opacity = pixels[..., 3] / np.float32(np.iinfo(pixels.dtype).max) if has_alpha else None
    return np.ascontiguousarray(pixels[..., :3]), None if opacity is None or opacity.min() == 1 else opacity


def _apply_display_matrix(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Rotate and mirror `pixels`. `matrix` maps a stored pixel (x, y) to (a x + c y, b x + d y)."""
    (a, b), (c, d) = matrix[:2, :2].tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
