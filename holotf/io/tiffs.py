"""The frames of a TIFF, decoded one at a time by tifffile."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from PIL import Image

from holotf.errors import HolotfError
from holotf.io.images import check_pixel_count

TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@dataclass(frozen=True)
class TiffFrame:
    """`samples` is (rows, columns, grey or RGB, then any straight alpha), with black at 0."""

    samples: np.ndarray
    orientation: object
    channel_count: int  # in the file; `samples` is the first
    bit_depth: int | None  # in the file, of unsigned integers; fewer than 8 bits are scaled to 8
    description: str


class TiffStack:
    """The first channel of each full-resolution image in `file`, which the caller closes."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        from tifffile import TiffFile

        # These options stop tifffile from opening other files named in OME or Micro-Manager metadata.
        self._tiff = TiffFile(file, _multifile=False, is_mmstack=False, is_ndtiff=False)
        self._name = name
        full_resolution = [series for series in self._tiff.series if not series.keyframe.is_reduced]
        planes = (plane for series in full_resolution or self._tiff.series for plane in self._list_planes(series))
        self._planes = sorted(planes, key=lambda plane: plane[0].treeindex)  # series group pages by shape and type

    def __len__(self) -> int:
        return sum(page.keyframe.imagedepth for page, _, _ in self._planes)

    def __iter__(self) -> Iterator[TiffFrame]:
        for stored_page, data_offset, channel_count in self._planes:
            page = stored_page.aspage()
            check_pixel_count(max(page.size, math.prod(page.chunks)) / min(page.samplesperpixel, 4), self._name)
            if data_offset is None:
                data = page.asarray(squeeze=False)
            else:
                self._tiff.filehandle.seek(data_offset)
                data = self._tiff.filehandle.read_array(self._tiff.byteorder + page.dtype.char, page.size)
            for samples in np.moveaxis(data.reshape(page.shaped), 0, -1):
                yield self._convert_frame(samples.reshape(*samples.shape[:2], -1), page, channel_count)
        self._check_complete()

    def _list_planes(self, series: Any) -> list[tuple[Any, int | None, int]]:
        """Return each plane's page, its data offset if it has no page of its own, and the series' channel count."""
        page_size = series.keyframe.size
        check_pixel_count(page_size / series.keyframe.samplesperpixel, self._name)
        if series.is_truncated and series.nbytes > self._tiff.filehandle.size:
            raise EOFError
        indices: Any = range(series.size // page_size if series.is_truncated else len(series))
        channel_count, axis = 1, series.axes.find("C")
        stride = math.prod(series.shape[axis + 1 :]) // page_size  # 0 for channels within a page
        if axis >= 0 and stride and series.shape[axis] < len(indices):  # writers label a stack's only axis C by default
            channel_count = series.shape[axis]
            indices = [index for index in indices if index // stride % channel_count == 0]
        if series.is_truncated:
            page = series.keyframe
            return [(page, page.dataoffsets[0] + index * page.nbytes, channel_count) for index in indices]
        return [(page, None, channel_count) for index in indices if (page := series[index]) is not None]

    def _check_complete(self) -> None:
        """Raise EOFError if the file ends before its last image, which tifffile only logs."""
        tiff = self._tiff
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        pointer = tiff.filehandle.read(tiff.tiff.offsetsize)
        next_offset = int.from_bytes(pointer, "little" if tiff.byteorder == "<" else "big")
        stored_count = sum(channel_count for _, _, channel_count in self._planes) * tiff.pages.first.samplesperpixel
        if next_offset >= tiff.filehandle.size or (tiff.imagej_metadata or {}).get("images", 1) > stored_count:
            raise EOFError

    def _convert_frame(self, samples: np.ndarray, page: Any, channel_count: int) -> TiffFrame:
        from tifffile import EXTRASAMPLE

        if samples.dtype.kind not in "buif":
            raise HolotfError(f"{self._name} must hold real numbers, not {samples.dtype}.")
        values, extra_samples = self._convert_colours(samples, page)
        # Some writers store RGBA without an ExtraSamples tag.
        extra_kind = page.extrasamples[0] if page.extrasamples else EXTRASAMPLE.UNASSALPHA * (values.shape[2] == 3)
        if extra_kind and extra_samples.size:
            alpha = extra_samples[..., :1]
            if extra_kind == EXTRASAMPLE.ASSOCALPHA:
                opacity = alpha / (255 if alpha.dtype == np.uint8 else max(float(alpha.max()), 1))
                values = np.minimum(values / opacity.clip(1e-6), values.max()).astype(values.dtype)
            values = np.dstack([values, alpha])
        else:
            channel_count *= 1 + extra_samples.shape[2]
        bit_depth = page.bitspersample if values.dtype.kind == "u" and isinstance(page.bitspersample, int) else None
        return TiffFrame(values, page.tags.valueof("Orientation"), channel_count, bit_depth, page.description)

    def _convert_colours(self, samples: np.ndarray, page: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the grey or RGB values, and the extra samples that follow them."""
        from tifffile import COMPRESSION, PHOTOMETRIC

        photometric, bit_depth = page.photometric, page.bitspersample
        if photometric == PHOTOMETRIC.PALETTE:
            return (page.colormap.T >> 8).astype(np.uint8).take(samples[..., 0], axis=0), samples[..., 1:]
        if isinstance(bit_depth, int) and bit_depth < 8:
            samples, bit_depth = np.rint(samples * np.float32(255 / (2**bit_depth - 1))).astype(np.uint8), 8
        is_unsigned = samples.dtype.kind == "u" and isinstance(bit_depth, int)  # RGB565 has a depth for each sample
        white = 2**bit_depth - 1 if is_unsigned else np.fmax.reduce(samples, axis=None)
        match photometric:
            case PHOTOMETRIC.MINISBLACK:
                return samples[..., :1], samples[..., 1:]
            case PHOTOMETRIC.MINISWHITE:
                return white - samples[..., :1], samples[..., 1:]
            case PHOTOMETRIC.CIELAB:
                return samples[..., :1], samples[..., 3:]
            case PHOTOMETRIC.SEPARATED if samples.shape[2] >= 4:
                rgb = (white - samples[..., :3]) * (1 - samples[..., 3:4] / np.float32(white))
                return (rgb if samples.dtype.kind == "f" else rgb.round()).astype(samples.dtype), samples[..., 4:]
            case PHOTOMETRIC.YCBCR if page.compression not in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
                rgb = Image.merge("YCbCr", [Image.fromarray(samples[..., index]) for index in range(3)]).convert("RGB")
                return np.asarray(rgb), samples[..., 3:]
            case PHOTOMETRIC.RGB | PHOTOMETRIC.YCBCR:  # the JPEG decoder returns RGB
                return samples[..., :3], samples[..., 3:]
        kind = getattr(photometric, "name", photometric)
        raise HolotfError(f"{self._name} has the photometric interpretation {kind}: export it as grey or RGB.")
