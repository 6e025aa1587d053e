"""Live capture: through slmsuite's simulated devices, and through a real monitor."""

import warnings

import numpy as np
import pytest
from lab import SIZE, Lab

import holotf
from holotf import HolotfError
from holotf.bench.pixels import encode_phase
from holotf.cli import camera as camera_command
from holotf.cli import main
from holotf.devices import drivers

with warnings.catch_warnings(action="ignore"):  # the warning that CuPy is missing
    from slmsuite.hardware.cameras.simulated import SimulatedCamera
    from slmsuite.hardware.slms.simulated import SimulatedSLM


def test_slmsuites_simulated_slm_and_camera():
    lab = Lab()
    source = {"amplitude_sim": lab.amplitude, "phase_sim": lab.wavefront}
    slm = SimulatedSLM(SIZE, pitch_um=(13.6, 13.6), wav_um=0.532, source=source)
    camera = SimulatedCamera(slm, (640, 640), pitch_um=(4, 4), bitdepth=12, gain=1e5)
    camera.set_affine(f_eff=3.2 * SIZE[0] * slm.pitch[0], units="ij", theta=0.1)

    def measure_peak(bench):
        """Return one spot's peak intensity over the total intensity."""
        capture(encode_phase(holotf.compute(spots=[(0.5, 0.25)], bench=bench, algorithm="gs").phase, bench))
        intensity = camera.render()
        return intensity.max() / intensity.sum()

    with holotf.photographing(lab.bench, camera, device=slm, settle=0) as capture:
        findings = holotf.examine(lab.bench, capture)
        before, after = measure_peak(lab.bench.with_default_beam()), measure_peak(findings.bench)
        slm.source["phase_sim"] = 0 * lab.wavefront
        flawless = measure_peak(lab.bench.with_default_beam())
    assert findings.held_out > 0.95
    assert before < 0.6 * flawless and after > 0.93 * flawless


class MonitorCamera:
    """Photographs the SLM's monitor through the lab's optics. It returns a stale frame until it is flushed."""

    bitresolution = 4096

    def __init__(self, rig, lab):
        self.rig, self.lab, self.seconds, self.light = rig, lab, 0.05, None

    def get_exposure(self):
        return self.seconds

    def set_exposure(self, seconds):
        self.seconds = seconds

    def flush(self):
        self.light = self.lab.image_on_sensor(self.rig.grab_slm_pixels()[20 : 20 + SIZE[1], 10 : 10 + SIZE[0], 0])

    def get_image(self):
        return self.lab.read_out_frame(self.light * self.seconds / 0.002)


def test_the_command_shows_patterns_on_the_second_monitor_and_photographs_them(rig, tmp_path, monkeypatch):
    lab = Lab()
    monkeypatch.setenv("DISPLAY", rig.display)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        camera_command,
        "photographing",
        lambda bench, _, **method: holotf.photographing(bench, MonitorCamera(rig, lab), **method),
    )
    lab.bench.save("panel.json")
    arguments = "calibrate --bench panel.json --camera webcam --display 1 --offset 10 20 --settle 0 -o bench.json"
    main(arguments.split())
    bench = holotf.load_bench("bench.json")
    residual = np.exp(1j * lab.wavefront + 2j * np.pi * bench.calibration.compute_correction(bench.slm))
    assert abs(np.average(residual, weights=lab.amplitude**2)) > 0.999


def test_a_driver_gets_the_files_own_values_and_another_panel_is_rejected():
    slm, bench = SimulatedSLM(SIZE, pitch_um=13.6, wav_um=0.532), Lab().bench
    image = holotf.calibration_patterns(bench)["pattern-1.png"]
    with holotf.project(image, bench=bench, device=slm):
        assert (slm.display == np.asarray(image)).all()
    with (
        pytest.raises(HolotfError, match="driver's panel is 64×64"),
        holotf.project(image, bench=bench, device=SimulatedSLM((64, 64))),
    ):
        pass


@pytest.mark.parametrize(("installed", "message"), [(False, "pip install"), (True, "Cannot open the Holoeye SLM")])
def test_a_missing_extra_or_device_raises_holotf_error(installed, message, monkeypatch):
    monkeypatch.setattr(drivers, "has_drivers", lambda: installed)
    with (
        pytest.raises(HolotfError, match=message),
        holotf.project(np.zeros(SIZE[::-1]), bench=Lab().bench, device="holoeye"),
    ):
        pass


def test_an_open_driver_of_another_pitch_or_wavelength_is_rejected():
    for options, message in (({"pitch_um": 8}, "at 8 µm"), ({"pitch_um": 13.6, "wav_um": 1.064}, "wav_um=1.064")):
        with (
            pytest.raises(HolotfError, match=message),
            holotf.project(np.zeros(SIZE[::-1]), bench=Lab().bench, device=SimulatedSLM(SIZE, **options)),
        ):
            pass


def test_calibration_recovers_the_simulated_benchs_wavefront(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Lab().bench.save("panel.json")
    main(["calibrate", "--bench", "panel.json", "--camera", "simulated", "-o", "bench.json"])
    assert "simulated" in capsys.readouterr().err
    bench, truth = holotf.load_bench("bench.json"), holotf.SimulatedBench(Lab().bench).ground_truth.beam
    residual = truth * np.exp(2j * np.pi * bench.calibration.compute_correction(bench.slm))
    assert abs(truth.sum()) < 0.8 * abs(truth).sum() and abs(residual.sum()) > 0.99 * abs(truth).sum()
