"""Per-channel benches: one for a single laser, or one each for red, green and blue."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from holotf.bench.bench import Bench
from holotf.bench.calibration import WAVELENGTH
from holotf.bench.pixels import encode_phase
from holotf.bench.precedence import assemble_bench
from holotf.errors import HolotfError, OptionError
from holotf.options import Option

COLOURS = ("red", "green", "blue")
COLOUR_FRAMES = (3, 6, 12, 24)  # each colour's frame count must divide its eight bit planes
WAVELENGTHS = replace(WAVELENGTH, label="Wavelengths, nm", help="Red, green and blue.", count=(3, 3))
POWERS = Option(
    "Lasers' powers",
    "Red, green and blue, in any unit. Equal powers on the screen are taken to look white.",
    float,
    limits=(1e-9, 1e9),
    count=(3, 3),
)
PER_CHANNEL_OPTIONS = ("wavelength", "bench", "grey_2pi")  # the options that may have a value for each colour


def is_per_channel(value: Any) -> bool:
    """Return whether an option's value is a sequence, with an entry for each channel."""
    return isinstance(value, list | tuple | np.ndarray) and getattr(value, "ndim", 1) == 1


def assemble_channels(options: Mapping[str, Any], saved: Sequence[Bench] = ()) -> tuple[Bench, ...]:
    """Return each channel's bench: three if `options` or `saved` has three wavelengths or benches, else one.

    Args:
        options: Keywords as for `assemble_bench`. Those in `PER_CHANNEL_OPTIONS` may have three values, red first.
        saved: The benches of a recipe or a hologram, which `options` amend.
    """
    per_channel = {name: options[name] for name in PER_CHANNEL_OPTIONS if is_per_channel(options.get(name))}
    if len(saved) < len(COLOURS) and not per_channel.keys() & {"wavelength", "bench"}:
        return (assemble_bench(next(iter(saved), None), options),)
    for name, values in per_channel.items():
        if len(values) != len(COLOURS):
            raise OptionError(name, f"must be given once, or three times for colour with red first, not {len(values)}.")
    if options.get("wavelength") is not None and "wavelength" not in per_channel:
        raise OptionError("wavelength", "must be given three times for a colour hologram, red first.")
    benches = [
        assemble_bench(
            saved[index % len(saved)] if saved else None,
            {**options, **{name: values[index] for name, values in per_channel.items()}},
        )
        for index in range(len(COLOURS))
    ]
    if not benches[0].wavelength > benches[1].wavelength > benches[2].wavelength:
        raise OptionError("wavelength", "must fall from red, through green, to blue.")
    if len({bench.slm for bench in benches}) > 1:
        raise OptionError("bench", "must name the same panel for every colour.")

    # A shared calibration applies at its bench file's wavelength, or else at the red wavelength.
    sources = ("slm", "bench") if len(saved) > 1 else ("slm", "bench", "grey_2pi", "zernike")
    is_shared = "bench" not in per_channel and (not saved or any(options.get(name) is not None for name in sources))
    bench_file = options.get("bench") if is_shared else None
    reference = (benches[0] if bench_file is None else assemble_bench(None, {"bench": bench_file})).wavelength
    for index, bench in enumerate(benches):
        calibration = bench.calibration.unscaled
        if wavelength := calibration.wavelength or (is_shared and reference):
            grey_2pi = calibration.grey_2pi
            if grey_2pi and "grey_2pi" in per_channel:  # each value applies at its own channel's wavelength
                grey_2pi *= wavelength / bench.wavelength
            benches[index] = replace(bench, calibration=replace(calibration, wavelength=wavelength, grey_2pi=grey_2pi))
    return tuple(benches)


def restate_at_red(benches: Sequence[Bench]) -> tuple[Bench, ...]:
    """Return `benches`, with each calibration that records no wavelength rescaled to the first bench's."""
    restated = list(benches)
    for index, bench in enumerate(benches):
        if len(benches) > 1 and bench.calibration.wavelength is None and bench.calibration.is_scalable:
            at_red = replace(bench.calibration, wavelength=bench.wavelength).scale_to(benches[0].wavelength, bench.slm)
            restated[index] = replace(bench, calibration=replace(at_red))
    return tuple(restated)


def resolve_powers(options: Mapping[str, Any], channel_count: int, saved: Sequence[float] = ()) -> tuple[float, ...]:
    """Return each laser's power: from the option `power`, else as `saved`, else equal."""
    if options.get("power") is None:
        return tuple(saved) if len(saved) == channel_count else (1.0,) * channel_count
    if channel_count == 1:
        raise OptionError("power", "is for the three lasers of a colour hologram.")
    return POWERS.validate_value("power", options["power"])


def merge_channels(phases: Sequence[np.ndarray], benches: Sequence[Bench], levels: int = 2) -> Image.Image:
    """Return an RGB image in which each channel encodes that colour's frames, as bit planes or as one grey frame."""
    if error_message := get_merge_error(benches[0]):
        raise HolotfError(error_message)
    channel_bytes = []
    for phase, bench in zip(phases, benches, strict=True):
        frames = np.array([encode_phase(frame[None], bench, levels).convert("L") for frame in phase])
        if len(frames) > 1:  # one binary frame is already 0 or 255
            frames = np.packbits(np.repeat(frames > 0, 8 // len(frames), axis=0), axis=0, bitorder="little")
        channel_bytes.append(frames[0])
    return Image.fromarray(np.dstack(channel_bytes))


def get_merge_error(bench: Bench) -> str | None:
    """Return the error message if the panel cannot take three colours in one RGB image, else None."""
    if bench.slm.is_simulated or bench.slm.encoding in ("bit-planes", "grey"):
        return None
    return f"{bench.slm.label} takes each colour's frames as files of their own: save a .zip."
