"""The real SLM drivers of slmsuite, over fakes of the vendors' libraries."""

import gc
import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from vendor_libraries import LIBRARIES, import_hardware

import holotf
from holotf import Bench, Calibration, HolotfError, Slm
from holotf.bench.pixels import encode_phase
from holotf.cli import main
from holotf.dashboard.stage import Exhibit, Stage
from holotf.devices import DisplayConfig, Projector


@pytest.fixture
def connect(monkeypatch, tmp_path):
    """Return a function that installs a vendor's fake library, with a matching 1064 nm bench and hologram."""
    monkeypatch.chdir(tmp_path)

    def connect_vendor(name):
        library = LIBRARIES[name](monkeypatch, tmp_path)
        library.bench = Bench(Slm.custom(library.size, library.pitch, library.encoding), wavelength=1064)
        library.codes = np.random.default_rng(1).integers(0, library.bench.slm.value_count, library.size[::-1])
        library.phase = library.codes[None] * (2 * np.pi / library.bench.slm.value_count)
        library.project = partial(holotf.project, device=name, **library.options)
        library.project_phase = partial(library.project, library.phase, bench=library.bench)
        return library

    return connect_vendor


def assert_refused(context, message):
    with pytest.raises(HolotfError, match=message), context:
        pass


def is_scatter(library, frame):
    phase = 2 * np.pi * frame / library.bench.slm.value_count
    return abs(np.exp(1j * phase).mean()) < 0.1 and (frame != library.codes).any()


@pytest.mark.parametrize("name", LIBRARIES)
def test_the_first_frame_is_the_hologram_and_the_last_scatters(connect, name):
    library = connect(name)
    holotf.encode(library.phase, "hologram.png", bench=library.bench)
    with library.project("hologram.png") as projector:
        assert np.array_equal(library.frames, [library.codes]) and projector.warning is None
    assert is_scatter(library, library.frames[-1]) and not library.stored_changes
    assert name == "meadowlark" or not library.is_open
    assert name != "holoeye" or library.wavelengths == [1064]


@pytest.mark.parametrize("name", LIBRARIES)
def test_a_failed_write_is_an_error(connect, name):
    library = connect(name)
    with library.project_phase() as projector:
        library.fails_to_write = True
        with pytest.raises(HolotfError, match="Cannot send the SLM a pattern"):
            projector.show_idle_pattern()
    assert_refused(library.project_phase(), "Cannot send the SLM a pattern")
    assert name == "meadowlark" or not library.is_open


@pytest.mark.parametrize("name", ["hamamatsu", "holoeye", "santec"])
def test_a_closed_driver_does_not_close_its_successor(connect, name):
    library = connect(name)
    with library.project_phase() as first:
        pass
    with library.project_phase():
        del first
        gc.collect()
        assert library.is_open


@pytest.mark.parametrize(
    ("name", "panel", "message"),
    [
        ("holoeye", {"pitch": 6.4}, "at 6.4 µm .* but Custom panel is 48×32 at 8 µm"),
        ("meadowlark", {"pitch": 9.2}, "at 9.2 µm"),
        ("santec", {"size": (64, 32)}, "panel is 64×32"),
    ],
)
def test_another_panel_is_rejected_before_any_frame(connect, name, panel, message):
    library = connect(name)
    vars(library).update(panel)
    assert_refused(library.project_phase(), message)
    assert not library.frames


def test_a_lower_driver_bit_depth_is_rejected_and_a_higher_one_scales_the_codes(connect):
    library = connect("meadowlark")
    ten_bits = Bench(Slm.custom(library.size, 8, "santec"))
    assert_refused(library.project_phase(bench=ten_bits), "256 grey values.* with 1024")
    library.bit_depth = 10
    with library.project_phase():
        assert np.array_equal(library.frames, [4 * library.codes])


def test_a_meadowlark_that_reports_no_pitch_uses_the_bench_pitch(connect):
    library = connect("meadowlark")
    del library.functions.Get_pitch
    with library.project_phase(bench=Bench(Slm.custom(library.size, 9.2, "grey"))):
        assert len(library.frames) == 1


def test_an_unsuitable_hologram_opens_no_driver(connect):
    library = connect("holoeye")
    assert_refused(library.project(library.phase), "name the connected panel")
    benches = [replace(library.bench, wavelength=wavelength) for wavelength in (638, 520, 450)]
    assert_refused(
        library.project(library.phase + np.reshape([0, 1, 2], (3, 1, 1)), bench=benches), "colour hologram on the SLM's"
    )
    assert not (library.frames or library.wavelengths)


@pytest.mark.parametrize(
    ("name", "state", "message"),
    [
        ("santec", {"wavelength": 532}, "table is for 532 nm, but the hologram is for 1064 nm"),
        ("santec", {"max_phase": 250}, "spans 2.5π, not 2π.*at grey 819"),
        ("santec", {"mode": 0}, "in memory mode"),
        ("hamamatsu", {"mode": 0}, "in DVI mode: project on it as a monitor"),
    ],
)
def test_incompatible_stored_settings_raise_and_are_unchanged(connect, name, state, message):
    library = connect(name)
    vars(library).update(state)
    assert_refused(library.project_phase(), message)
    assert not (library.stored_changes or library.frames or library.is_open)


def test_a_santec_table_is_kept_at_any_wavelength_and_stated_phase_range(connect):
    library = connect("santec")
    library.wavelength, library.max_phase = 1001, 250  # int(1e3 * 1.001) is 1000
    with library.project_phase(bench=Bench(library.bench.slm, 1001, calibration=Calibration(grey_2pi=819))):
        assert len(library.frames) == 1 and not library.stored_changes


@pytest.mark.parametrize(("name", "preset"), [("santec", "santec-slm200"), ("holoeye", "holoeye-pluto")])
@pytest.mark.parametrize("source", ["hologram.bmp", "--pattern=grating"])
def test_a_default_wavelength_is_not_sent_to_the_driver(connect, name, preset, source, monkeypatch, capsys):
    library = connect(name)
    monkeypatch.setitem(holotf.PRESETS, preset, library.bench.slm)
    monkeypatch.setattr(Projector, "wait", lambda _: None)
    holotf.encode(library.phase, "hologram.bmp", bench=library.bench)
    main(["project", source, "--slm", preset, "--device", name])
    assert library.frames and not library.stored_changes
    assert "table is for 1064 nm" in capsys.readouterr().err if name == "santec" else not library.wavelengths


def test_a_santec_is_found_on_any_display_or_chosen(connect):
    library = connect("santec")
    library.displays = [3]
    with library.project_phase():
        assert library.opened_display == 3
    library.displays = [3, 4]
    assert_refused(library.project_phase(), "display must be that of a Santec panel: 2 or 3")
    with library.project_phase(display=3):
        assert library.opened_display == 4


def test_meadowlark_gets_only_the_table_that_is_named(connect, monkeypatch):
    library = connect("meadowlark")
    assert_refused(holotf.project(library.phase, bench=library.bench, device="meadowlark"), "calibrated .lut file")
    assert_refused(library.project_phase(device_lut="."), "must be a .lut file")
    assert_refused(library.project_phase(device="holoeye"), "only for Meadowlark")
    library.bench.save("bench.json")
    monkeypatch.setattr(Projector, "wait", lambda _: None)
    arguments = "project --pattern lens --bench bench.json --device meadowlark --device-lut slm1234_at1064.lut"
    main(arguments.split())
    assert library.luts == [str(library.options["device_lut"])]
    library.lut_status = 0
    assert_refused(library.project_phase(), "Failed to load LUT")


def test_hamamatsus_missing_dlls_are_named(connect, monkeypatch):
    library = connect("hamamatsu")
    monkeypatch.setattr(import_hardware("slms.hamamatsu"), "Lcoslib", None)
    assert_refused(library.project_phase(), "hpkSLMdaLV.dll")


def show_on_stage(stage, library, display_config, wavelength=1064):
    bench = replace(library.bench, wavelength=wavelength)
    stage.show("tab", Exhibit("a hologram", partial(encode_phase, library.phase), bench, True), display_config)


def test_the_dashboard_forwards_each_wavelength_and_an_error_keeps_the_hologram(connect):
    holoeye, santec, stage = connect("holoeye"), connect("santec"), Stage()
    for wavelength in (1064, 1064, 633):
        show_on_stage(stage, holoeye, DisplayConfig(device="holoeye"), wavelength)
    assert holoeye.wavelengths == [1064, 633]
    show_on_stage(stage, santec, DisplayConfig(device="santec"))
    assert holoeye.is_open and is_scatter(holoeye, holoeye.frames[-1])
    with pytest.raises(HolotfError, match="hologram is for 532 nm"):
        show_on_stage(stage, santec, DisplayConfig(device="santec"), 532)
    assert santec.is_open and np.array_equal(santec.frames, [santec.codes])
    stage.close()
    assert not (holoeye.is_open or santec.is_open)


def test_the_dashboard_shows_the_hologram_after_a_change_of_meadowlarks_table(connect, tmp_path):
    library, stage = connect("meadowlark"), Stage()
    for path in (paths := sorted(map(str, tmp_path.glob("*.lut")))):
        show_on_stage(stage, library, DisplayConfig(device="meadowlark", device_lut=path))
    assert library.luts == paths and (library.frames[-1] == library.codes).all()
    stage.close()


def test_ctrl_c_while_photographing_pauses_until_the_second_press(connect, monkeypatch, capsys):
    library, states = connect("santec"), []

    def press_ctrl_c(*_):
        states.append((library.is_open, library.frames[-1]))
        raise KeyboardInterrupt

    camera = SimpleNamespace(bitresolution=256, set_exposure=press_ctrl_c)
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr(Projector, "wait", press_ctrl_c)
    with (
        pytest.raises(KeyboardInterrupt),
        holotf.photographing(library.bench, camera, device="santec", settle=0, exposure=1) as capture,
    ):
        capture(encode_phase(library.phase, library.bench))
    (_, hologram), (was_open, paused) = states
    assert (hologram == library.codes).all() and was_open and is_scatter(library, paused)
    assert "Block the beam, then press Ctrl-C again" in capsys.readouterr().err and not library.is_open
