"""The public result type: a `Solution` with methods to simulate, encode and save the hologram."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from holotf.bench import Bench
from holotf.bench.colours import COLOURS
from holotf.bench.faults import Faults
from holotf.bench.precedence import assemble_bench
from holotf.io.atomic import FilePath, write_atomically
from holotf.io.images import to_uint8
from holotf.io.rasters import RasterSource
from holotf.io.sources import get_suffix
from holotf.options import Option, get_field_values
from holotf.planning.geometry import compute_lengths_mm
from holotf.planning.plan import Plan
from holotf.planning.solution import Solution
from holotf.storage.bundles import to_bundle
from holotf.storage.formats import IMAGE_FORMATS, check_format, encode_phase_file, needs_numbered_frames
from holotf.storage.holograms import load_hologram
from holotf.storage.notebook import to_html
from holotf.storage.recipes import to_recipe
from holotf.targets.base import ONE_DISTANCE, Measurement
from holotf.targets.colour import ColourMeasurement
from holotf.targets.metrics import View

REPLAY_SIDE = Option("Side", "Of the picture of the replay field, in pixels.", int, limits=(1, 16384))


@dataclass(frozen=True, eq=False)
class Result(Solution):
    """A computed hologram, with its metrics and simulated reconstructions.

    Every metric is measured on the quantised `phase`, and averaged over the planes. A pickle includes the metrics and
    reconstructions. Only members that run a new simulation load TensorFlow.

    Attributes:
        phase: Radians, quantised to the levels: float32 (frames, rows, columns).
        job: The plan that was solved. `job.defaults` holds each option that holotf chose, with its reason.
        history: One `Record` per iteration.
        checkpoints: The quantised holograms stored by `compute(every=...)`.
        stopped: The reason that the run ended early, or None.
        seconds: Run time, excluding `compile_seconds`.
        colours: One `Result` each for red, green and blue; empty for a single laser.
    """

    screen: Measurement | None = field(default=None, repr=False)  # cached `on_screen` of a grid-model run
    faulty: Measurement | None = field(default=None, repr=False)  # cached `typical`

    @classmethod
    def from_solution(cls, solution: Solution) -> "Result":
        return cls(**get_field_values(solution))

    @staticmethod
    def from_channels(plan: Plan, results: Sequence["Result"]) -> "Result":
        """Combine `results`, one per channel of `plan`, into a single result."""
        if not plan.colours:
            return results[0]
        return ColourResult(
            plan,
            np.concatenate([each.phase for each in results]),
            ColourMeasurement(tuple(each.measurement for each in results), plan.request.powers, plan.scene.regions[0]),
            stopped=next((each.stopped for each in results if each.stopped), None),
            device=results[0].device,
            seconds=sum(each.seconds for each in results),
            compile_seconds=sum(each.compile_seconds for each in results),
            colours=tuple(results),
        )

    @classmethod
    def from_phase(cls, plan: Plan, phase: np.ndarray) -> "Result":
        """Measure `phase`, in radians with shape (frames, rows, columns), against the target of `plan`."""
        from holotf.engine.simulation import measure_hologram

        pairs = zip(plan.channels, np.split(phase, len(plan.channels)), strict=True)
        return cls.from_channels(
            plan, [cls(each, frames, measure_hologram(each, frames, plan.optical)) for each, frames in pairs]
        )

    @property
    def settings(self) -> Any:
        """Every setting, with the value that was used."""
        return self.job.settings

    @property
    def views(self) -> tuple[View, ...]:
        """Each plane's target and reconstruction under the plan's own model; empty for spots."""
        return self.measurement.views

    @property
    def optical_views(self) -> tuple[View, ...]:
        """Each plane's target and reconstruction under the optical model, whichever model was optimised."""
        return self.on_screen.views

    @property
    def on_screen(self) -> Measurement:
        """The measurement under the optical model, which predicts what a screen shows."""
        return self._on_screen or self.measurement

    @property
    def target(self) -> np.ndarray:
        """The first plane's target as uint8, like `reconstruction`."""
        views = (self.typical or self.on_screen).views
        return to_uint8(views[0].target if views else self.job.scene.pictures[0])

    @property
    def reconstruction(self) -> np.ndarray:
        """The first plane's reconstruction as uint8 grey or RGB: from `typical` if set, else from `on_screen`."""
        return (self.typical or self.on_screen).render_previews()[0]

    @property
    def spot_powers(self) -> np.ndarray:
        """Each spot's fraction of the incident power, with shape (spots,)."""
        return np.array([row["achieved"] for row in self.measurement.table])

    @property
    def spot_phases(self) -> np.ndarray:
        """Each spot's phase in the first frame, in radians referred to the panel's centre, with shape (spots,)."""
        amplitudes = getattr(self.measurement, "amplitudes", None)
        return np.empty(0) if amplitudes is None else np.angle(amplitudes[0])

    @property
    def lengths(self) -> dict[str, Any]:
        """The geometry in mm from the zero order; empty unless the bench has a lens or the target a distance."""
        return compute_lengths_mm(self.job, self.measurement)

    def _repr_html_(self) -> str:
        return to_html(self.job, self.phase, self.typical or self.on_screen, self.scores)

    @property
    def mse(self) -> float:
        """The mean squared error of the amplitude, with white at 1, after a least-squares match of brightness."""
        return self.measurement.mse

    @property
    def psnr(self) -> float:
        """The peak signal-to-noise ratio of the amplitude, in dB."""
        return self.measurement.psnr

    @property
    def efficiency(self) -> float:
        """The fraction of the incident power that reaches the target."""
        return self.measurement.efficiency

    @property
    def scores(self) -> dict[str, Any]:
        """All metrics that apply to this kind of hologram, by name."""
        scores = self.measurement.scores | ({"optical_psnr": self._on_screen.psnr} if self._on_screen else {})
        scores |= {f"typical_{name}": value for name, value in (self.typical.scores if self.typical else {}).items()}
        colours = {name: each.scores for name, each in zip(COLOURS, self.colours, strict=False)}
        return scores | ({"colours": colours} if colours else {})

    @cached_property
    def typical(self) -> Measurement | None:
        """The measurement with typical `Faults`, for an uncalibrated real panel or a tolerant design; else None."""
        expected = any(plan.bench.expects_faults or plan.faults for plan in self.job.channels)
        if self.faulty or not expected:
            return self.faulty
        return (
            self._measure_channels(lambda each: each.typical or each.measurement)
            if self.colours
            else self.with_faults()
        )

    def with_faults(self, **sizes: float) -> Measurement:
        """Simulate the hologram on a bench with faults.

        Args:
            **sizes: Fields of `Faults`: `wavefront` in waves RMS, `crosstalk` in pixels, and `beam`, `response` and
                `unmodulated` as fractions. An omitted field has its typical value for this bench.

        Returns:
            The reconstructions and metrics on that bench.
        """
        from holotf.engine.simulation import measure_with_faults

        def measure_channel(channel: Result) -> Measurement:
            faults = Faults(**get_field_values(Faults.create_typical(channel.job.bench)) | sizes)
            return measure_with_faults(channel.job, channel.phase, faults)

        return self._measure_channels(measure_channel)

    def _measure_channels(self, measure: Callable[["Result"], Measurement]) -> Measurement:
        if not isinstance(nominal := self.measurement, ColourMeasurement):
            return measure(self)
        return replace(nominal, channels=tuple(map(measure, self.colours)), gains=nominal.own_gains)

    @cached_property
    def _on_screen(self) -> Measurement | None:
        """The optical-model measurement of a grid-model run. Lazy, since it can take longer than the run."""
        if self.screen or self.job.optical or not self.views:
            return self.screen
        if self.colours:
            return self._measure_channels(lambda channel: channel.on_screen)
        from holotf.engine.simulation import measure_hologram

        return measure_hologram(self.job, self.phase, optical=True)

    def __getstate__(self) -> dict[str, Any]:
        return get_field_values(self) | {"screen": self._on_screen, "faulty": self.typical}

    def replay_field(self, distance: float | None = None, side: int | None = None, z: str | None = None) -> np.ndarray:
        """Simulate the intensity of the whole replay field.

        Args:
            distance: Distance to a screen with no lens, in metres. The default is the hologram's first plane.
            side: Side of the output, in pixels. The default is twice the panel's longer side.
            z: Offset beyond the lens's focal plane, as a length such as "2mm".

        Returns:
            Intensity with shape (side, side), where the incident power spread uniformly is 1. In colour the shape is
            (side, side, 3), and spans the shortest wavelength's field.
        """
        from holotf.engine.simulation import simulate_replay_field

        distance = self.job.first_distance if distance is None else ONE_DISTANCE.validate_value("distance", distance)
        side = None if side is None else REPLAY_SIDE.validate_value("side", side)
        fields = [
            simulate_replay_field(each.job.design_bench, each.phase, distance, side, self.job.optical, z)
            for each in self.channels
        ]
        return load_hologram(self).merge_fields(fields)

    def lit_by(
        self, waist: float | None = None, iris: float | None = None, beam: RasterSource | None = None
    ) -> "Result":
        """Measure the same phase under a different illumination. An omitted argument keeps its current value.

        Args:
            waist: A Gaussian beam's 1/e² intensity radius, in mm. Infinity is a uniform beam.
            iris: The iris diameter, in mm. Infinity removes the iris.
            beam: A measured intensity profile, as a file, an image or an array. An alternative to `waist`.

        Returns:
            A new result with the same `phase`, and recomputed metrics and reconstructions.
        """
        options = {"waist": waist, "iris": iris, "beam": beam}
        updated = self.with_bench(*(assemble_bench(bench, options) for bench in self.job.request.benches))
        channels = [
            replace(each, measurement=Result.from_phase(each.job, each.phase).measurement, screen=None, faulty=None)
            for each in updated.channels
        ]
        return Result.from_channels(updated.job, channels)

    def with_bench(self, *benches: Bench) -> "Result":
        """Return a copy with `benches`, one per channel. This changes the saved files, but recomputes no metric."""
        plan = self.job.replace_request(benches=benches)
        pairs = zip(self.channels, plan.channels, strict=True)
        return Result.from_channels(plan, [replace(result, job=channel) for result, channel in pairs])

    def image(self) -> Image.Image:
        """Return the calibrated device pixels, as a Pillow image of the panel's size."""
        return load_hologram(self).get_pixels(self.job.bench, self.settings.levels)

    def file(self, suffix: str) -> bytes:
        """Serialise the result in memory.

        Args:
            suffix: A file extension that `save` supports, such as ".png".

        Returns:
            The bytes that `save` writes to a file with that extension.
        """
        check_format(self.job, suffix)
        if suffix in IMAGE_FORMATS:
            return load_hologram(self).encode_file(self.image(), suffix)
        if suffix == ".zip":
            image = None if needs_numbered_frames(self.job) else load_hologram(self).encode_file(self.image(), ".png")
            return to_bundle(self, image, self.scores, None if self.views else self.replay_field())
        return to_recipe(self.job) if suffix == ".json" else encode_phase_file(self.phase)

    def save(self, path: FilePath) -> None:
        """Write the result to a file, atomically.

        Args:
            path: The output path, whose extension selects the content: .png, .bmp or .tiff for the device pixels, .npy
                for the phase in radians, .json for the recipe, or .zip for a bundle of all three.
        """
        write_atomically(path, self.file(get_suffix(path)), self.job.request.files)


class ColourResult(Result):
    """A result with three `colours`, each of which has its own `history` and `checkpoints`."""
