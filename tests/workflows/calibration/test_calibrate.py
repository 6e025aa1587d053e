"""Calibration, tested on a bench whose faults have different functional forms from the model's."""

import json
from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np
import pytest
from lab import SIZE, Lab
from PIL import Image
from scipy import ndimage

import holotf
from holotf import Calibration, HolotfError
from holotf.bench.pixels import encode_phase
from holotf.cli import main
from holotf.workflows.calibration.patterns import TILE_POSITIONS

QUICK = {"algorithm": "gs", "iterations": 100}  # compiles in a third of the time


@cache
def get_intensities():
    lab = Lab()
    return [lab.image_on_sensor(image) for image in holotf.calibration_patterns(lab.bench).values()]


def get_frames():
    return list(map(Lab().read_out_frame, get_intensities()))


@cache
def get_findings():
    return holotf.examine(Lab().bench, get_frames())


def encode_result(result):
    return encode_phase(result.phase, result.job.bench)


def test_calibration_recovers_each_fault():
    lab, findings = Lab(), get_findings()
    bench, calibration, weights = findings.bench, findings.bench.calibration, Lab().amplitude ** 2
    assert findings.held_out > 0.995
    assert np.abs(bench.illumination - lab.amplitude / np.sqrt(weights.mean())).mean() < 0.02
    residual = 2 * np.pi * findings.wavefront - lab.wavefront
    assert np.sqrt(np.average(residual**2, weights=weights)) < 0.03
    greys, phases = np.array(calibration.response).T
    assert np.std(phases - lab.get_delay(greys)) < 0.03
    assert calibration.crosstalk == pytest.approx(lab.blur, abs=0.04)
    assert calibration.unmodulated == pytest.approx(abs(lab.unmodulated) ** 2, rel=0.3)
    y, x = (coordinate[40:200:20, 60:220:20] for coordinate in lab.pixel_positions)
    assert np.abs(calibration.camera.map_to_pixels(y, x) - np.mgrid[40:200:20, 60:220:20]).max() < 0.3


def test_a_design_for_the_saved_bench_has_high_psnr_and_accurate_efficiency(photo, tmp_path):
    get_findings().bench.save(tmp_path / "bench.json")
    result = holotf.compute(photo, bench=tmp_path / "bench.json", **QUICK)
    naive = holotf.compute(photo, bench=Lab().bench.with_default_beam(), **QUICK)
    (psnr, efficiency), (before, _) = (Lab().score_image(encode_result(each), photo) for each in (result, naive))
    assert before < 18 and psnr > 33 and efficiency > 0.3
    assert result.typical is None and result.efficiency == pytest.approx(efficiency, rel=0.05)
    assert result.job.fingerprint == result.with_bench(get_findings().bench).job.fingerprint


def test_calibrating_a_binary_panel_from_a_directory_backs_up_the_bench_file(photo, tmp_path, monkeypatch, capsys):
    lab = Lab("1-bit")
    monkeypatch.chdir(tmp_path)
    lab.bench.save("bench.json")
    main(["calibrate", "--bench", "bench.json", "--patterns", "patterns"])
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "notes.txt").write_text("Tuesday")
    for number, path in enumerate(sorted((tmp_path / "patterns").iterdir()), 7):  # 10 sorts after 9
        frame = lab(Image.open(path)) >> 4
        frame.flat[::997] = 255  # hot pixels
        Image.fromarray(np.dstack([frame // 9, frame, frame // 5]).astype(np.uint8)).save(f"photos/shot {number}.tif")
    capsys.readouterr()
    main(["calibrate", "--bench", "bench.json", "--photos", "photos", "-o", "bench.json", "--json"])
    output = capsys.readouterr()
    assert json.loads(output.out)["held_out_correlation"] > 0.99
    assert "notes.txt" in output.err and (tmp_path / "bench.1.json").read_bytes() == lab.bench.to_json()

    result = holotf.compute(photo, bench="bench.json", **QUICK)
    flawless = holotf.compute(photo, bench=lab.bench.with_default_beam(), **QUICK)
    assert lab.score_image(encode_result(result), photo)[0] > flawless.psnr - 1


def test_a_stated_calibration_is_kept_and_not_applied_twice(photo):
    """The panel is mirrored, its phase delay falls as grey rises, and its drive values are offset."""
    lab, lut = Lab(), (20 + np.arange(256) * 0.9).astype(np.uint16)
    nominal = Calibration(invert=True, mirror_x=True, lut=lut, zernike={"defocus": -0.1})

    def apply_wiring(image):
        return 255 - (np.asarray(image)[:, ::-1] - 20.0) / 0.9

    bench = holotf.calibrate(replace(lab.bench, calibration=nominal), lambda image: lab(apply_wiring(image)))
    assert lab.score_image(apply_wiring(encode_result(holotf.compute(photo, bench=bench, **QUICK))), photo)[0] > 33


def replace_frame(index, change):
    return [change(frame) if k == index else frame for k, frame in enumerate(get_frames())]


FAILURES = {
    "wrong order: Photograph 5 shows pattern 3, not 5": lambda: [get_frames()[k] for k in (0, 1, 4, 3, 2, 5, 6, 7)],
    "wrong order": lambda: get_frames()[::-1],
    "7 photographs for 8 patterns, so some are missing": lambda: get_frames()[1:],
    "Photograph 3 and Photograph 4 show the same pattern": lambda: replace_frame(3, lambda _: get_frames()[2]),
    "Photograph 2 is too dark": lambda: replace_frame(1, lambda _: Lab().read_out_frame(0.002 * get_intensities()[1])),
    "Photograph 3 is too dark, or blank": lambda: replace_frame(2, np.zeros_like),
    "Photograph 8 is burnt out": lambda: replace_frame(7, lambda _: Lab().read_out_frame(15 * get_intensities()[7])),
    "Photograph 1 is burnt out": lambda: [Lab().read_out_frame(200 * intensity) for intensity in get_intensities()],
    "Photograph 4 is blurred": lambda: replace_frame(3, lambda frame: ndimage.gaussian_filter(frame, 3)),
    "camera moved between photographs, most": lambda: (
        get_frames()[:5] + [np.roll(f, 4, axis=1) for f in get_frames()[5:]]
    ),
    "camera (moved|stays still)": lambda: get_frames()[:4] + [np.roll(f, 30, axis=1) for f in get_frames()[4:]],
    "resolves too little": lambda: [np.asarray(Image.fromarray(f.astype(np.float32)).reduce(2)) for f in get_frames()],
    "whole lit window": lambda: [frame[:, 110:] for frame in get_frames()],
    "Photograph 6 is another size": lambda: replace_frame(5, lambda frame: frame[1:]),
}


@pytest.mark.parametrize("cause", FAILURES)
def test_bad_photographs_raise_an_error_that_names_the_cause(cause):
    with pytest.raises(HolotfError, match=cause):
        holotf.calibrate(Lab().bench, FAILURES[cause]())


def test_speckle_that_no_bench_predicts_raises_an_error():
    """The tiles are in the right positions, but the patterns are shifted by half the panel's width."""
    lab = Lab()
    with pytest.raises(HolotfError, match="No bench was found"):
        holotf.calibrate(lab.bench, lambda image: lab(np.roll(image, SIZE[0] // 2, axis=1)))


def test_no_affine_map_permutes_the_tile_positions():
    positions = np.c_[np.ones(len(TILE_POSITIONS)), TILE_POSITIONS]
    others = TILE_POSITIONS[np.array(list(permutations(range(len(TILE_POSITIONS))))[1:])]
    residuals = np.linalg.norm(others - positions @ np.linalg.pinv(positions) @ others, axis=(1, 2))
    assert residuals.min() > 0.1 * np.linalg.norm(TILE_POSITIONS - TILE_POSITIONS.mean(axis=0))


def test_feedback_equalises_spots_under_model_error_and_its_bundle_reproduces_the_phase(tmp_path, monkeypatch, capsys):
    lab, spots = Lab(), holotf.spot_grid(6, 5)
    # Drift since the calibration.
    lab.blur, lab.wavefront = (0.3, 0.4), lab.wavefront + 0.6 * np.cos(np.arange(SIZE[0]) / 15)
    lab.pixel_positions = lab.pixel_positions[0] + 0.7 / SIZE[1], lab.pixel_positions[1]
    first = holotf.compute(spots=spots, bench=get_findings().bench, algorithm="gs")
    result = holotf.refine(first, lab, rounds=3)
    before = lab.measure_uniformity(encode_result(first), spots)
    assert before < 0.95 and result.job.feedback.photographed[0] == pytest.approx(before, abs=0.03)

    monkeypatch.chdir(tmp_path)
    result.save("last.zip")
    assert (holotf.compute("last.zip").phase == result.phase).all()
    with pytest.raises(HolotfError, match="seed cannot change a hologram that photographs have refined"):
        holotf.compute("last.zip", seed=2)
    Image.fromarray(lab(encode_result(result))).save("photo.png")
    main(["refine", "last.zip", "--photo", "photo.png", "-o", "next.png", "--json"])
    assert len(json.loads(capsys.readouterr().out)["photographed"]) == 4
    assert lab.measure_uniformity(Image.open("next.png"), spots) > 0.96

    for cause, frame in {
        "does not show this hologram": get_frames()[2] // 2,
        "burnt out": lab.read_out_frame(3 * lab.image_on_sensor(encode_result(result))),
        "calibrated with frames of": get_frames()[0][1:],
    }.items():
        with pytest.raises(HolotfError, match=cause):
            holotf.refine(result, frame)


def test_feedback_flattens_a_flat_top():
    lab = Lab()
    lab.blur = (0.25, 0.45)

    def measure_ripple(result):
        intensity = lab.compute_intensity(
            encode_result(result), np.linspace(0.175, 0.325, 50), np.linspace(0.42, 0.58, 50)
        )
        return intensity.std() / intensity.mean()

    first = holotf.compute(shape="square", bench=get_findings().bench, **QUICK)
    assert measure_ripple(holotf.refine(first, lab, rounds=3)) < 0.75 * measure_ripple(first)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("calibrate --patterns p", "needs --slm or --bench"),
        ("calibrate --slm holoeye-pluto --patterns p -o b.json", "--output is for --photos or --camera"),
        ("calibrate --slm holoeye-pluto --photos p", "--output must name the bench file"),
        ("calibrate --slm holoeye-pluto --photos p -o b.json", "Cannot read the directory p"),
        ("calibrate --slm holoeye-pluto --photos p -o b.json --settle 1", "--settle is only for a real --camera"),
        ("calibrate --slm holoeye-pluto --camera pinhole -o b.json", "--camera must be one of webcam"),
        ("calibrate --slm holoeye-pluto --camera thorlabs -o b.json", "Cannot open the camera 'thorlabs'"),
        ("calibrate --slm holoeye-pluto --patterns p --window 0.1 0.1 0.01 0.3", "--window must be at least 44"),
        ("calibrate --bench b.json --patterns .", "pattern-1.png is not a file that this command wrote"),
        ("calibrate --bench b.json --photos . -o b.json", "some are missing"),
        ("refine b.json --photo pattern-1.png -o h.zip", "is not a bundle"),
    ],
)
def test_bad_arguments_give_an_error_and_change_no_file(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Lab().bench.save("b.json")
    (tmp_path / "pattern-1.png").write_bytes(b"a photograph")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SystemExit):
        main(arguments.split())
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
