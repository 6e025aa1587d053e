"""Diffraction by direct sums in NumPy, which share nothing with the engine."""

import numpy as np
from PIL import Image
from scipy.special import erf

OFF_AXIS = (0.3125, 0.0625, 0.375, 0.375)


def compute_screen_intensity(phase, ys, xs, curvature=0.0, beam=None):
    """Return the intensity at the field fractions `ys` × `xs`, where 1 is all the power spread uniformly."""

    def compute_kernel(pixels, coordinate):
        x, frequency = np.arange(pixels) - (pixels - 1) / 2, np.asarray(coordinate)[:, None] - 0.5
        return np.exp(1j * np.pi * (curvature * x**2 - 2 * frequency * x)) * np.sinc(frequency - curvature * x)

    beam = np.ones(phase.shape[1:]) if beam is None else beam
    along_y, along_x = compute_kernel(phase.shape[1], ys), compute_kernel(phase.shape[2], xs)
    frames = [abs(along_y @ (beam * np.exp(1j * frame.astype(float))) @ along_x.T) ** 2 for frame in phase]
    return np.mean(frames, axis=0) / (beam**2).sum()


def compute_psnr(intensity, target):
    amplitude = np.sqrt(intensity)
    return -10 * np.log10(np.mean((amplitude * (amplitude * target).sum() / intensity.sum() - target) ** 2))


def score_phase(phase, picture, region, curvature=0.0, beam=None, samples=233, intensity_at=None):
    """Return the PSNR and efficiency of a uint8 picture that fills `region`, at samples on no solver's grid."""
    left, top, width, height = region
    steps = (np.arange(samples) + 0.5) / samples
    ys, xs = top + height * steps, left + width * steps
    intensity = intensity_at(ys, xs) if intensity_at else compute_screen_intensity(phase, ys, xs, curvature, beam)
    spots = round(width * phase.shape[2]), round(height * phase.shape[1])
    resolved = Image.fromarray(picture).convert("F").resize(spots, Image.Resampling.LANCZOS)
    target = np.asarray(resolved.resize((samples, samples), Image.Resampling.BICUBIC)).clip(0, 255) / 255
    return compute_psnr(intensity, target), intensity.mean() * width * height


def decode_phase(pixels):
    """Return the phase that a monitor's RGB `pixels` encode: as bit planes, black and white, or grey."""
    if (pixels != pixels[..., :1]).any():
        return np.pi * np.moveaxis(np.unpackbits(pixels, axis=2, bitorder="little"), 2, 0).astype(np.float32)
    grey = pixels[None, ..., 0]
    return np.pi * (grey > 0) if np.isin(grey, (0, 255)).all() else 2 * np.pi / 256 * grey


def compute_perturbed_intensity(delay, ys, xs, beam=None, blur=(0, 0), unmodulated=0, points=5):
    """Return the intensity as `compute_screen_intensity` does, with crosstalk and a complex `beam`.

    `delay` is one frame in radians, and `blur` is the Gaussian crosstalk's standard deviation in pixels, as (x, y).
    """

    def compute_blur_matrix(pixels, sigma):
        """Return the weight of each pixel's phase at each sub-pixel point."""
        coordinate = (np.arange(pixels * points)[:, None] + 0.5) / points
        fractions = np.diff(erf((np.arange(pixels + 1) - coordinate) / (np.sqrt(2) * max(sigma, 1e-9))))
        return fractions / fractions.sum(axis=1, keepdims=True)

    def compute_kernel(pixels, coordinate):
        x, frequency = (
            np.arange(pixels * points) - (pixels * points - 1) / 2,
            (np.asarray(coordinate)[:, None] - 0.5) / points,
        )
        return np.exp(-2j * np.pi * frequency * x) * np.sinc(frequency) / points

    rows, columns = delay.shape
    beam = np.ones(delay.shape) if beam is None else beam
    field = np.exp(1j * (compute_blur_matrix(rows, blur[1]) @ delay @ compute_blur_matrix(columns, blur[0]).T))
    field = (np.sqrt(1 - abs(unmodulated) ** 2) * field + unmodulated) * np.kron(beam, np.ones((points, points)))
    return abs(compute_kernel(rows, ys) @ field @ compute_kernel(columns, xs).T) ** 2 / (abs(beam) ** 2).sum()
