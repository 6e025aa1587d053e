"""Loading of computed holograms, from holotf or other software, for replay or projection."""

import io
import math
import warnings
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from holotf.bench import PRESETS, Bench, Slm
from holotf.bench.colours import POWERS, merge_channels, restate_at_red
from holotf.bench.encodings import BIT_PLANE_COUNT, ENCODINGS
from holotf.bench.file import parse_bench
from holotf.bench.panel import MAX_SIDE, MIN_SIDE
from holotf.bench.pixels import convert_for_panel, decode_image, encode_phase, is_binary, resolve_decoding_panel
from holotf.errors import HolotfError, HolotfWarning, OptionError
from holotf.io.images import MAX_MEGAPIXELS, NotAPictureError
from holotf.io.matrices import read_frame
from holotf.io.pictures import CHANNELS_IGNORED_WARNING
from holotf.io.rasters import Raster, read_rasters
from holotf.io.sources import (
    MAX_BYTES,
    NPY_MAGIC,
    Source,
    get_source_name,
    get_suffix,
    read_array,
    read_bytes,
    translate_errors,
    translate_memory_errors,
)
from holotf.planning.plan import Plan
from holotf.planning.solution import Solution
from holotf.storage.archives import read_member
from holotf.storage.bundles import load_plan, read_bundle_member
from holotf.storage.device_images import convert_image, restore_images
from holotf.storage.formats import METADATA, PNG_KEY, encode_with_metadata, get_bench_metadata
from holotf.targets.base import ONE_DISTANCE

HologramSource = Source | Image.Image | np.ndarray | Solution
SANTEC_HEADER = b"Y/X"  # the first cell of a pattern for Santec's program


@dataclass(frozen=True, eq=False)
class Hologram:
    """A hologram's pixels or phase, with the bench and distance that it was computed for."""

    content: Image.Image | np.ndarray  # final device pixels, or uncalibrated radians as (frames, rows, columns)
    bench: Bench  # defaults to a simulated panel of the same size if the source specifies none
    distance: float = math.inf  # metres to its first plane
    has_bench: bool = False
    colours: tuple["Hologram", ...] = ()  # red, green and blue, each with its phase, if it is in colour
    powers: tuple[float, ...] = ()  # of the three lasers
    warnings: tuple[str, ...] = ()  # about assumptions and ignored parts of the file

    @property
    def channels(self) -> tuple["Hologram", ...]:
        return self.colours or (self,)

    def with_channels(
        self, benches: Sequence[Bench], powers: tuple[float, ...], bit_planes: bool | None = None
    ) -> "Hologram":
        """Return a copy with one channel per bench. With three `benches`, an image's RGB channels are the colours."""
        if len(benches) == 1:
            return self.with_bench(benches[0])
        if self.colours:
            bit_planes = all(is_binary(each.get_phase(each.bench)) for each in self.colours)
        if self.colours and isinstance(self.content, np.ndarray):
            phases = [each.get_phase(each.bench) for each in self.colours]
        elif isinstance(self.content, Image.Image):
            bit_planes = benches[0].slm.supports_frames if bit_planes is None else bit_planes
            bands = self.content.convert("RGB").split()
            channel_images = (Image.merge("RGB", [each] * 3) for each in bands)
            phases = [
                decode_image(image, bench, bit_planes) for image, bench in zip(channel_images, benches, strict=True)
            ]
        elif len(self.content) % 3 == 0:
            phases = np.split(self.content, 3)
        else:
            raise HolotfError(
                f"A colour hologram has as many frames for each colour, but this has {len(self.content)} in all."
            )
        colours = tuple(
            Hologram(phase, bench, self.distance, self.has_bench) for phase, bench in zip(phases, benches, strict=True)
        )
        return replace(self, bench=benches[-1], colours=colours, powers=powers)

    def merge_fields(self, fields: Sequence[np.ndarray]) -> np.ndarray:
        """Merge the channels' replay `fields`. Colour gives (side, side, 3), cropped to blue's field, the narrowest."""
        if not self.colours:
            return fields[0]
        side, layers = len(fields[-1]), []
        for colour, field, power in zip(self.colours, fields, self.powers, strict=True):
            scale = self.bench.wavelength / colour.bench.wavelength
            edges = (side * (1 - scale) / 2,) * 2 + (side * (1 + scale) / 2,) * 2
            part = Image.fromarray(field).resize((side, side), Image.Resampling.BILINEAR, edges)
            layers.append(np.asarray(part) * np.float32(scale**2 * power / np.mean(self.powers)))
        return np.dstack(layers)

    @property
    def size(self) -> tuple[int, int]:
        return _get_size(self.content)

    @property
    def bench_files(self) -> tuple[Path, ...]:
        """The files that the benches were read from, which saving must not overwrite."""
        return tuple(path for each in self.channels for path in each.bench.inputs)

    def with_bench(self, bench: Bench) -> "Hologram":
        return replace(self, bench=bench)

    def get_pixels(self, bench: Bench, levels: int = 2) -> Image.Image:
        """Return the calibrated device pixels. An image is already calibrated. `levels` is as for `encode_phase`."""
        if self.colours and isinstance(self.content, np.ndarray):
            return merge_channels(
                [each.get_phase(each.bench) for each in self.colours], [each.bench for each in self.colours], levels
            )
        if self.colours and isinstance(self.content, Image.Image):
            return self.content
        if isinstance(self.content, Image.Image):
            return convert_for_panel(self.content, bench.slm)
        return encode_phase(self.content, bench, levels)

    def encode_for_bench(self, bench: Bench) -> tuple[Image.Image, list[str]]:
        """Encode the phase for `bench`. Return the pixels, and a warning for each limitation that needs a new solve."""
        if isinstance(phase := self.content, Image.Image):
            raise HolotfError("An image's pixels are final: give the phase, in radians, as an array, .npy or .zip.")
        if self.colours:
            return self.get_pixels(bench), []
        calibration, slm, warning_messages = bench.calibration, bench.slm, []
        is_same_calibration = self.has_bench and self.bench.calibration is calibration
        if slm.levels == 2 and not is_binary(phase):
            warning_messages.append(f"{slm.label} is binary, so the phase is rounded to its two levels.")
            solver_correction = calibration.compute_correction(slm) - calibration.get_encoding_correction(slm)
            phase = np.float32(math.pi) * (np.cos(phase + math.tau * solver_correction) < 0)
        elif slm.supports_frames and calibration.has_wavefront and not is_same_calibration:
            warning_messages.append("The wavefront is not corrected: this panel needs that designed in.")
        if (calibration.crosstalk or calibration.unmodulated) and not is_same_calibration:
            warning_messages.append(
                "Crosstalk and unmodulated light are not made up for: only a design for this bench can."
            )
        return encode_phase(phase, bench), warning_messages

    def encode_file(self, image: Image.Image, suffix: str) -> bytes:
        """Encode `image` as a file with `suffix`, with this hologram's benches and distance as metadata."""
        benches = [get_bench_metadata(each.bench) for each in self.channels]
        entries: dict[str, Any] = {"bench": benches[0]}
        if self.colours:
            entries = {
                "colours": benches,
                "power": self.powers,
                "binary": is_binary(self.colours[0].get_phase(self.bench)),
            }
        return encode_with_metadata(image, entries, self.distance, suffix)

    def get_phase(self, bench: Bench) -> np.ndarray:
        """Return radians as (frames, rows, columns), with an image's calibration undone."""
        return decode_image(self.content, bench) if isinstance(self.content, Image.Image) else self.content

    def describe_decoding(self, bench: Bench) -> str:
        """Describe how the content is decoded on `bench`, as a phrase that follows "Read as"."""
        if self.colours:
            wavelengths = ", ".join(f"{each.bench.wavelength:g}" for each in self.colours)
            return f"red, green and blue at {wavelengths} nm"
        if isinstance(self.content, np.ndarray):
            return "radians" if len(self.content) == 1 else f"{len(self.content)} frames of radians"
        slm = resolve_decoding_panel(self.content, bench.slm)
        if not slm.has_binary_pixels:
            return f"{slm.value_count} values, with 2π at {bench.calibration.grey_2pi or slm.value_count:g}"
        frames = len(ENCODINGS[slm.encoding].unpack(self.content))
        if frames > 1:
            return f"{frames} binary frames in bit planes"
        return f"black and white for {' and '.join(slm.level_names)}"


def load_hologram(source: HologramSource | Hologram) -> Hologram:
    """Load the hologram in `source`, and emit each of its `warnings` as a `HolotfWarning`."""
    if isinstance(source, Hologram):
        return source
    if isinstance(source, Solution):
        return _from_plan(source.job, source.phase)
    if isinstance(source, np.ndarray):
        return _from_bare_content(_validate_phase(source, "The array"), "The array")
    name = "The image" if isinstance(source, Image.Image) else get_source_name(source)
    with translate_memory_errors(name):
        hologram = _read_image(source, name) if isinstance(source, Image.Image) else _read_file(source, name)
    for warning in hologram.warnings:
        warnings.warn(warning, HolotfWarning, stacklevel=3)
    return hologram


def _read_file(source: Source, name: str) -> Hologram:
    suffix = get_suffix(source)
    if suffix == ".json":
        raise HolotfError(f"{name} is a recipe, which holds no hologram: compute it first.")
    if suffix == ".zip":
        plan = load_plan(source)
        max_bytes = (
            math.prod(plan.bench.slm.size) * 8 * (BIT_PLANE_COUNT + 1)
        )  # all the frames as float64, and room for the header
        return _from_plan(
            plan, _validate_phase(read_array(read_bundle_member(source, "phase.npy", max_bytes), name), name)
        )
    stream = io.BytesIO(content := read_bytes(source))  # a pipe can be read only once
    stream.name = name
    if suffix == ".npz":
        return _read_npz(stream, name)
    if suffix == ".npy" or content.startswith(NPY_MAGIC):
        return _from_bare_content(_validate_phase(read_array(content, name), name), name)
    if SANTEC_HEADER in content[:8]:  # after any byte order mark and quote
        return _read_santec_pattern(stream, name)
    try:
        return _read_image(stream, name)
    except NotAPictureError as error:
        if suffix not in (".csv", ".txt", ".dat"):
            raise
        raise HolotfError(
            f"{name} is a text matrix without Santec's Y/X header, so its unit is unknown: save radians as .npy."
        ) from error


def _read_npz(stream: io.BytesIO, name: str) -> Hologram:
    """Read the only array in an .npz archive, or the array named "phase"."""
    with translate_errors(f"{name} is damaged, or not a NumPy .npz archive.", name), zipfile.ZipFile(stream) as archive:
        keys = [member_name.removesuffix(".npy") for member_name in archive.namelist()]
        if len(keys) != 1 and "phase" not in keys:
            raise HolotfError(f"{name} is a NumPy .npz archive of the arrays {keys!s:.100}: name the radians phase.")
        key = "phase" if "phase" in keys else keys[0]
        phase = read_array(read_member(archive, f"{key}.npy", name, MAX_BYTES), name)
    warning_messages = (f"{name} has {len(keys)} arrays, and only phase is used.",) * (len(keys) > 1)
    return replace(_from_bare_content(_validate_phase(phase, name), name), warnings=warning_messages)


def _read_santec_pattern(stream: io.BytesIO, name: str) -> Hologram:
    """Read a Santec text pattern, which holds each pixel's final 10-bit device value."""
    codes, encoding = read_frame(stream).values[..., 0], ENCODINGS["santec"]
    if codes.min() < 0 or codes.max() >= encoding.value_count or (codes % 1).any():
        raise HolotfError(f"{name} has the header of a Santec pattern, so it must hold whole values from 0 to 1023.")
    hologram = _from_bare_content(encoding.pack(codes[None].astype(np.uint16)), name)
    return hologram.with_bench(Bench(Slm.custom(hologram.size, PRESETS["santec-slm200"].pitch, "santec")))


def _read_image(source: io.BytesIO | Image.Image, name: str) -> Hologram:
    """Read an image. Multiple pages or frames are decoded to phase, which each panel then encodes or rejects."""
    frames = read_rasters(source)
    first = next(frames)
    rows, columns = first.values.shape[:2]
    if first.count * rows * columns > MAX_MEGAPIXELS * 1e6:
        raise HolotfError(f"{name} has more than {MAX_MEGAPIXELS} megapixels in all: save fewer {first.unit}.")
    rasters = [first, *frames]
    if first.count == 1 and (labelled := _read_with_metadata(first)):
        return labelled
    images, warning_messages = restore_images(rasters)
    if first.channel_count > 1:
        warning_messages.append(CHANNELS_IGNORED_WARNING.format(name, first.channel_count))
    elif len(rasters) < first.count:
        warning_messages.append(
            f"{name} has {first.count} {first.unit}, and only one is used: save them as a multi-page TIFF."
        )
    hologram = _from_bare_content(images[0], name)
    content = np.concatenate([decode_image(image, hologram.bench) for image in images]) if images[1:] else images[0]
    return replace(hologram, content=content, warnings=tuple(warning_messages))


def _get_size(content: Image.Image | np.ndarray) -> tuple[int, int]:
    return content.size if isinstance(content, Image.Image) else (content.shape[2], content.shape[1])


def _from_plan(plan: Plan, phase: np.ndarray) -> Hologram:
    if _get_size(phase) != plan.bench.slm.size:
        raise HolotfError("The bundle is damaged: its phase is not of its panel's size.")
    hologram = Hologram(phase, plan.design_bench, plan.first_distance, has_bench=True)
    return hologram.with_channels([channel.design_bench for channel in plan.channels], plan.request.powers)


def _from_bare_content(content: Image.Image | np.ndarray, name: str) -> Hologram:
    try:
        slm = Slm.simulated(_get_size(content))
    except OptionError as error:
        raise HolotfError(f"{name} is no hologram for a panel of {MIN_SIDE} to {MAX_SIDE} pixels a side.") from error
    return Hologram(content, Bench(slm))


def _read_with_metadata(raster: Raster) -> Hologram | None:
    """Return the hologram in an image that holotf saved with its bench, or None for any other."""
    text: Any = raster.info.get(PNG_KEY) or raster.info.get("description")
    if not (isinstance(text, str) and METADATA.version_key in text):
        return None
    _, entries = METADATA.validate_version(METADATA.parse_document(text))
    is_colour = isinstance(entries.get("colours"), list) and len(entries["colours"]) == 3
    *_, bench = benches = restate_at_red(
        list(map(parse_bench, entries["colours"] if is_colour else [entries.get("bench")]))
    )
    distance = ONE_DISTANCE.validate_value("distance", entries.get("distance") or math.inf)
    if bench.slm.size != raster.values.shape[1::-1]:  # an editor may crop the image but keep its metadata
        return None
    hologram = Hologram(convert_image(raster), bench, distance, has_bench=True)
    powers = POWERS.validate_value("power", entries.get("power")) if is_colour else ()
    return hologram.with_channels(benches, powers, bool(entries.get("binary")))


def _validate_phase(phase: np.ndarray, name: str) -> np.ndarray:
    if phase.dtype.kind != "f" or phase.ndim not in (2, 3) or not phase.size or not np.isfinite(phase).all():
        raise HolotfError(
            f"{name} must hold finite floating-point radians, shaped (rows, columns) or (frames, rows, columns)."
        )
    return phase.reshape(-1, *phase.shape[-2:]).astype(np.float32, copy=False)
