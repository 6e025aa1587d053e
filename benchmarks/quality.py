"""Picture quality at the default settings: `python benchmarks/quality.py [PHOTOGRAPH ...]`."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from common import CENTRED, OFF_AXIS, PHOTOGRAPHS, describe_machine, print_table
from PIL import Image, ImageDraw, ImageFont

import holotf
from holotf.targets.gallery import SAMPLES

EXTRA_PICTURES = [
    "motorcycle_right.png",
    "brick.png",
    "grass.png",
    "coins.png",
    "moon.png",
    "retina.jpg",
    "hubble_deep_field.jpg",
]
PICTURES = sys.argv[1:] or [*SAMPLES.values(), *(PHOTOGRAPHS[0].with_name(name) for name in EXTRA_PICTURES)]
PICTURE_SUBSET = PICTURES[:5]
WAIST = 3.48  # mm: half of the 512-pixel panel
CASES: dict[str, dict[str, Any]] = {
    "256 levels": {"levels": 256},
    "256 levels, Gaussian beam": {"levels": 256, "waist": WAIST},
    "256 levels, centred window": {"levels": 256, "window": CENTRED},
    "256 levels, random start": {"levels": 256, "start": "random"},
    "16 levels": {"levels": 16},
    "4 levels": {"levels": 4},
    "Binary": {},
    "Binary, random start": {"start": "random"},
    "Binary, thresholded afterwards": {"quantise": "threshold"},
    "24 binary frames, accelerated Gerchberg–Saxton": {"frames": 24, "algorithm": "gs"},
    "24 binary frames, OSPR": {"frames": 24, "algorithm": "ospr"},
}


def compute_results(pictures: Sequence[Any] = PICTURES, **options: Any) -> list[holotf.Result]:
    return [holotf.compute(picture, **{"window": OFF_AXIS} | options) for picture in pictures]


def average_metric(results: list[holotf.Result], metric_name: str) -> float:
    return float(np.mean([result.scores[metric_name] for result in results]))


def benchmark_photographs() -> Iterator[list[str]]:
    for name, options in CASES.items():
        results = compute_results(**options)
        psnrs = [result.psnr for result in results]
        halo = f"{average_metric(results, 'halo'):.2f}, at most {max(result.scores['halo'] for result in results):.2f}"
        spread = f"{min(psnrs):.1f}–{max(psnrs):.1f}"
        yield [name, f"{np.mean(psnrs):.1f}", spread, f"{average_metric(results, 'efficiency'):.2f}", halo]


def benchmark_beam_mismatch() -> Iterator[list[str]]:
    beams = (WAIST, WAIST * 1.05, WAIST * 1.15, np.inf)
    for levels in (256, 2):
        for start in ("smooth", "random"):
            results = compute_results(PICTURE_SUBSET, levels=levels, waist=WAIST, start=start)
            psnrs = (np.mean([result.lit_by(waist).psnr for result in results]) for waist in beams)
            yield [f"{levels} levels, {start} start", *(f"{psnr:.1f}" for psnr in psnrs)]


def benchmark_perturbed_benches() -> Iterator[list[str]]:
    for encoding in ("grey", "1-bit"):
        bench = holotf.Bench(holotf.Slm.custom((512, 512), 13.6, encoding), waist=WAIST)
        for tolerance in ("typical", "none"):
            results = compute_results(PICTURE_SUBSET, bench=bench, tolerance=tolerance)
            psnrs = (f"{average_metric(results, name):.1f}" for name in ("typical_psnr", "psnr"))
            seconds = f"{np.median([result.seconds for result in results]):.1f}"
            yield [
                f"{bench.slm.levels} levels, `{tolerance}`",
                *psnrs,
                f"{average_metric(results, 'typical_efficiency'):.2f}",
                seconds,
            ]


def draw_letter(character: str) -> Image.Image:
    image = Image.new("L", (512, 512))
    ImageDraw.Draw(image).text((256, 256), character, 255, ImageFont.load_default(400), anchor="mm")
    return image


def benchmark_other_targets() -> Iterator[list[str]]:
    views = holotf.compute([draw_letter("A"), draw_letter("B")], distance=(0.5, 1), levels=256, window=CENTRED).views
    yield [
        "Letters A and B at 0.5 m and 1 m",
        "; ".join(f"{v.psnr:.1f} dB, efficiency {v.efficiency:.2f}" for v in views),
    ]
    near, far = (holotf.compute(PHOTOGRAPHS[0], distance=z, levels=256, window=CENTRED).psnr for z in (0.5, None))
    yield ["One photograph at 0.5 m", f"{near:.1f} dB, against {far:.1f} dB in the far field"]
    flat = holotf.compute(shape="square", waist=WAIST / 2, levels=256).scores
    yield [
        "Flat-top square from a Gaussian beam",
        f"RMS error {flat['rms_error']:.2%}, efficiency {flat['efficiency']:.2f}",
    ]


if __name__ == "__main__":
    describe_machine()
    print_table(["Hologram", "PSNR, dB", "Range", "Efficiency", "Halo"], benchmark_photographs())
    print_table(
        ["Made for a 3.48 mm waist, lit by", "That beam", "5 % wider", "15 % wider", "Uniform light"],
        benchmark_beam_mismatch(),
    )
    print_table(
        ["Panel and tolerance", "Typical, dB", "Flawless, dB", "Typical efficiency", "Seconds"],
        benchmark_perturbed_benches(),
    )
    print_table(["Target", "Result"], benchmark_other_targets())
