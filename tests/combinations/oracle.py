"""Compares the metrics that a result reports with those of its saved file on a `TrueBench`."""

import numpy as np
import physics
from device_files import COLOUR_NAMES, save_and_decode
from scipy import ndimage
from true_bench import TrueBench

TOLERANCE_DB = 0.5
SCREEN_OVERSAMPLING = 3  # samples per resolvable spot in a view, except on the FFT's grid


def to_decibels(power):
    return 10 * np.log10(power)


def find_mismatches(result, options, directory):
    """Return (reported, simulated) in dB, by name, for each metric that differs by more than `TOLERANCE_DB`."""
    return {
        name: (round(float(reported), 2), round(float(simulated), 2))
        for name, (reported, simulated) in compare_metrics(result, options, directory).items()
        if not abs(reported - simulated) <= TOLERANCE_DB
    }


def compare_metrics(result, options, directory):
    """Return (reported, simulated) in dB for each metric, by name."""
    values = save_and_decode(result, TrueBench(options).encoding, directory)
    if len(values) == 1:
        compare = _compare_images if result.views else _compare_spots
        return compare(result, TrueBench(options), *values)
    channels = [_compare_images(result.colours[index], TrueBench(options, index), values[index]) for index in range(3)]
    psnrs, efficiencies = (np.array([channel[name][1] for channel in channels]) for name in ("psnr", "efficiency"))
    efficiency = np.average(10 ** (efficiencies / 10), weights=options.get("power"))
    return {
        "psnr": (result.scores["psnr"], -to_decibels(np.mean(10 ** (-psnrs / 10)))),
        "efficiency": (to_decibels(result.scores["efficiency"]), to_decibels(efficiency)),
        **{
            f"{colour} {name}": pair
            for colour, channel in zip(COLOUR_NAMES, channels, strict=True)
            for name, pair in channel.items()
        },
    }


def _compare_images(result, bench, values):
    scores, fields = result.scores, bench.compute_fields(values)
    is_optical = bench.options.get("model") != "grid"
    psnr, efficiency = _measure_views(result, result.views, bench, fields, is_optical)
    pairs = {"psnr": (scores["psnr"], psnr), "efficiency": (to_decibels(scores["efficiency"]), to_decibels(efficiency))}
    if not is_optical:
        optical_psnr, _ = _measure_views(result, result.optical_views, bench, fields, True)
        pairs["optical_psnr"] = scores["optical_psnr"], optical_psnr
    return pairs


def _measure_views(result, views, bench, fields, is_optical):
    """Return the mean PSNR and efficiency of the planes, at the samples of their views' targets."""
    left, top, width, height = result.settings.window or (0, 0, 1, 1)
    centre = (result.settings.shape and bench.options.get("shape_centre")) or (left + width / 2, top + height / 2)
    periods = np.multiply(bench.size, SCREEN_OVERSAMPLING if is_optical else 1)
    metrics = []
    for view, distance in zip(views, np.atleast_1d(bench.options.get("distance", np.inf)), strict=True):
        x, y = map(_locate_samples, centre, view.target.shape[::-1], periods)
        intensity = bench.compute_intensity(*fields, x, y, bench.compute_curvature(distance), is_optical)
        metrics.append((physics.compute_psnr(intensity, view.target), intensity.sum() / periods.prod()))
    return np.mean(metrics, axis=0)


def _locate_samples(centre, count, period):
    """Return the `count` fractions of the replay field nearest to `centre`, in steps of 1 / `period` from 0.5."""
    return 0.5 + (np.ceil((centre - 0.5) * period - count / 2 - 1e-6) + np.arange(count)) / period


def _compare_spots(result, bench, values):
    """Compare spot powers: each is the central intensity over that of the focused beam, with any vortex removed."""
    options, (fields, weights) = bench.options, bench.compute_fields(values)
    centroid = (np.array(ndimage.center_of_mass(bench.beam)) + 0.5) * bench.points - 0.5
    azimuth = np.arctan2(*(np.indices(fields.shape[1:]) - centroid[:, None, None]))
    efficiency = to_decibels(result.scores["efficiency"])
    assert efficiency <= 0, f"The spots' efficiency is {result.scores['efficiency']}."
    pairs = {}
    for index, (spot, reported) in enumerate(zip(options["spots"], result.spot_powers, strict=True)):
        distance = options.get("distance", np.inf)
        if spot.z:  # the equivalent distance is -f² / z
            distance = -1e-3 * options["focal_length"] ** 2 / float(spot.z.removesuffix("mm"))
        unwound, curvature = fields * np.exp(-1j * spot.charge * azimuth), bench.compute_curvature(distance)
        peak = bench.compute_intensity(unwound, weights, [spot.x], [spot.y], curvature, options.get("model") != "grid")
        pairs[f"spot {index} power"] = to_decibels(reported), to_decibels(peak.item() / bench.beam.sum() ** 2)
    return pairs
