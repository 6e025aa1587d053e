"""A video's holograms: one exposure, no flicker, and an output directory that resumes and plays."""

import base64
import csv
import io
import json
import zipfile
from fractions import Fraction

import av
import numpy as np
import physics
import pytest
import tifffile
from av.video.reformatter import ColorPrimaries, ColorTrc
from PIL import Image, ImageSequence, PngImagePlugin

import holotf
from holotf import HolotfError, HolotfWarning
from holotf.api import solve_job
from holotf.cli import main
from holotf.dashboard import series_page
from holotf.devices import Projector
from holotf.io.journal import read_journal
from holotf.io.videos import Video
from holotf.workflows.series import videos

SMALL = {"size": (128, 128), "window": physics.OFF_AXIS}
FADE = (1, 0.8, 0.55, 0.3, 0)


def write_frames(path, frames):
    if path.suffix in (".gif", ".tif"):
        first, *remaining = map(Image.fromarray, frames)
        first.save(path, save_all=True, append_images=remaining, **{"duration": 50} if path.suffix == ".gif" else {})
        return path
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", 20, {"qmax": "2"}, width=frames[0].shape[1], height=len(frames[0]))
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())
    return path


def read_phase(path):
    return np.pi * np.asarray(Image.open(path))[None]


@pytest.mark.parametrize("name", ["fade.gif", "fade.tif", "deep.tif", "fade.mp4"])
def test_one_exposure_follows_a_fade_to_black(name, photo, tmp_path):
    frames = [
        (12.0 * photo * fade).astype(np.uint16) if "deep" in name else (photo * fade).astype(np.uint8) for fade in FADE
    ]
    rows = holotf.video(write_frames(tmp_path / name, frames), tmp_path / "out", **SMALL)
    psnr, intensity = np.array(
        [physics.score_phase(read_phase(tmp_path / "out" / row["hologram"]), photo, physics.OFF_AXIS) for row in rows]
    ).T
    assert (
        intensity[:-1] / intensity[0] == pytest.approx(np.square(FADE[:-1]), rel=0.1)
        and intensity[-1] < 0.01 * intensity[0]
    )
    assert psnr[0] > holotf.compute(photo, algorithm="gs", **SMALL).psnr - 1.5


def test_static_regions_do_not_flicker(photo, tmp_path):
    frames = [photo.copy() for _ in range(4)]
    for k, frame in enumerate(frames):
        frame[100:112, 10 + 3 * k : 22 + 3 * k] = 160

    def measure_flicker(results):
        return np.diff([result.views[0].reconstruction[:160] for result in results], axis=0).std()

    results = list(holotf.video_frames(write_frames(tmp_path / "moving.tif", frames), size=(256, 256)))
    independent = [holotf.compute(frame, algorithm="gs", size=(256, 256)) for frame in frames]
    assert measure_flicker(results) < 0.6 * measure_flicker(independent)
    assert all(first.psnr > other.psnr - 1.5 for first, other in zip(results, independent, strict=True))


def test_a_video_in_colour_keeps_its_colours(photo, tmp_path):
    frames = [np.dstack([photo, photo // 2, photo * 0]), np.dstack([photo * 0, photo // 2, photo])]
    first, other = holotf.video_frames(
        write_frames(tmp_path / "colour.tif", frames), wavelength=(638, 520, 450), frames=3, **SMALL
    )
    intensities = np.array([[each.efficiency for each in frame.colours] for frame in (first, other)])
    assert intensities / intensities[0, 0] == pytest.approx(np.array([[1, 0.25, 0], [0, 0.25, 1]]), abs=0.07)


def test_a_video_resumes_rejects_other_settings_and_plays_every_frame_in_one_window(
    photo, rig, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DISPLAY", rig.display)
    write_frames(tmp_path / "pan.gif", [np.roll(photo, 8 * k, axis=1) for k in range(4)])
    main(arguments := ["video", "pan.gif", "-o", "out", "--size", "128x128"])
    files = sorted((tmp_path / "out").glob("*.png"))
    retained, lost = files[1].stat().st_mtime_ns, files[3].read_bytes()
    files[2].unlink(), files[3].unlink()
    with open("out/.holotf-journal", "ab") as journal:
        journal.write(b'{"cut off')
    main(arguments)
    assert files[1].stat().st_mtime_ns == retained and files[3].read_bytes() == lost
    assert len((tmp_path / "out" / "figures.csv").read_text().splitlines()) == 5
    with pytest.raises(SystemExit):
        main([*arguments, "--seed", "1"])
    assert "other settings" in capsys.readouterr().err

    observed, show = [], Projector.show

    def record_show(projector, image):
        show(projector, image)
        observed.append((projector, rig.grab_slm_pixels()[:128, :128, 0] > 0))

    monkeypatch.setattr(Projector, "show", record_show)
    main(["project", "out", "--once", "--display", "1", "--offset", "0", "0"])
    assert len({id(projector) for projector, _ in observed}) == 1
    assert all(
        (pixels == np.asarray(Image.open(file))).all() for (_, pixels), file in zip(observed[1:], files, strict=True)
    )


@pytest.mark.parametrize("content", [b"", b"words", b"ffconcat version 1.0\nfile other.gif\n"])
def test_an_invalid_video_is_rejected_and_a_playlist_reads_no_other_file(content, photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_frames(tmp_path / "other.gif", [photo, photo // 2])
    (tmp_path / "clip.mp4").write_bytes(content)
    with pytest.raises(HolotfError, match="damaged, or not a video"):
        Video("clip.mp4")


def test_a_videos_display_rotation_is_applied(tmp_path):
    stored = np.zeros((32, 64), np.uint8)
    stored[:8, :8] = 255
    with av.open(str(tmp_path / "phone.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", 10, width=64, height=32)
        stream.set_display_rotation(90)  # anticlockwise
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(stored, "gray")), *stream.encode()])
    (frame,) = Video(tmp_path / "phone.mp4")
    assert frame.values.shape[:2] == (64, 32) and frame.values[-6:, :6].min() > 200


RAMP = np.tile(np.linspace(0, 1, 32), (24, 1))
RAMPS = np.stack([np.roll(RAMP, 8 * index, axis=1) for index in range(4)])
RAMPS_8_BIT = np.rint(255 * RAMPS).astype(np.uint8)


def write_video(path, frames, codec, pixel_format, source_format="gray", timestamps=None, configure=None, options=None):
    """Write at 10 frames per second; `timestamps` are in tenths of a second, and `configure` receives the stream."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 10, options or {}, width=frames[0].shape[1], height=len(frames[0]))
        stream.cctx.pix_fmt = pixel_format
        if configure:
            configure(stream)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), source_format)
            frame.pts = timestamps[index] if timestamps else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def scan_video(path):
    """Return the video's plan, and the grey target of each frame as (frames, rows, columns)."""
    video_plan = videos.VideoPlan.from_video(Video(path), videos.build_video_template(dict(SMALL)))
    return video_plan, np.stack([video_plan._plan_frame(frame).target.amplitudes[0] for frame in video_plan.video])


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (np.rint(65535 * (1 - RAMPS)).astype("u2"), {"photometric": "miniswhite"}),
        (np.rint(4095 * RAMPS).astype("u2")[..., None].repeat(3, axis=3), {"photometric": "rgb"}),
        (RAMPS_8_BIT, {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}}),
        (np.rint(999 * RAMPS).astype("u2"), {"photometric": "minisblack", "truncate": True, "byteorder": ">"}),
        (1e-60 * RAMPS, {"photometric": "minisblack"}),
    ],
    ids=["white is zero", "12-bit RGB", "ImageJ with one IFD", "big-endian with one IFD", "float64"],
)
def test_a_microscope_stack_gives_its_frames(tmp_path, data, options):
    tifffile.imwrite(tmp_path / "stack.tif", data, **options)
    video_plan, targets = scan_video(tmp_path / "stack.tif")
    np.testing.assert_allclose(targets, RAMPS, atol=3e-3)
    assert video_plan.warnings == ()


@pytest.mark.parametrize(
    ("axes", "options"),
    [("TCYX", {"imagej": True}), ("TCYX", {"imagej": True, "truncate": True}), ("CTYX", {"ome": True})],
)
def test_a_multichannel_stack_gives_its_first_channel_with_a_warning(tmp_path, axes, options):
    data = np.stack([RAMPS_8_BIT, ~RAMPS_8_BIT], axis=axes.index("C"))
    tifffile.imwrite(tmp_path / "stack.tif", data, photometric="minisblack", metadata={"axes": axes}, **options)
    np.testing.assert_allclose(scan_video(tmp_path / "stack.tif")[1], RAMPS, atol=3e-3)
    with pytest.warns(HolotfWarning, match="2 channels, and only the first"):
        holotf.video_frames(tmp_path / "stack.tif", **SMALL)


@pytest.mark.parametrize("options", [{"compression": "zlib"}, {}, {"imagej": True, "truncate": True}])
def test_a_truncated_stack_is_rejected(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "stack.tif", RAMPS_8_BIT.repeat(3, axis=0), photometric="minisblack", **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(HolotfError, match="cut off"):
        list(Video(path))


@pytest.mark.parametrize("pixel_format", ["gray16le", "gray12le"])
def test_a_high_bit_depth_video_keeps_its_precision(tmp_path, pixel_format):
    frames = np.rint(4095 * RAMPS).astype("u2")
    _, targets = scan_video(write_video(tmp_path / "deep.mkv", frames, "ffv1", pixel_format, pixel_format))
    np.testing.assert_allclose(targets, RAMPS, atol=3e-4)


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format"),
    [
        ("clip.mkv", "mjpeg", "yuvj420p"),
        ("clip.avi", "mpeg4", "yuv420p"),
        ("clip.gif", "gif", "gray"),
        ("clip.apng", "apng", "gray"),
    ],
)
def test_a_truncated_video_warns_with_its_frame_count(tmp_path, name, codec, pixel_format):
    frames = np.random.default_rng(0).integers(0, 256, (12, 64, 64), np.uint8)
    path = write_video(tmp_path / name, frames, codec, pixel_format)
    assert scan_video(path)[0].warnings == ()
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.warns(HolotfWarning, match=f"cut off after frame {len(list(Video(path)))},"):
        holotf.video_frames(path, **SMALL)


def test_a_longer_sound_track_is_not_truncation(tmp_path):
    with av.open(str(tmp_path / "clip.mkv"), "w") as container:
        video = container.add_stream("ffv1", 10, width=32, height=24)
        audio = container.add_stream("pcm_s16le", 8000, layout="mono")
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 16000), np.int16), "s16", "mono")
        samples.sample_rate = 8000
        container.mux([*video.encode(av.VideoFrame.from_ndarray(RAMPS_8_BIT[0], "gray")), *video.encode()])
        container.mux([*audio.encode(samples), *audio.encode()])
    assert scan_video(tmp_path / "clip.mkv")[0].warnings == ()


@pytest.mark.parametrize(
    ("aspect_ratio", "degrees", "shape"), [(2, 0, (24, 64)), (0.5, 0, (48, 32)), (2, 90, (64, 24))]
)
def test_an_anamorphic_video_is_drawn_with_square_pixels(tmp_path, aspect_ratio, degrees, shape):
    def configure_stream(stream):
        stream.cctx.sample_aspect_ratio = Fraction(aspect_ratio)
        stream.set_display_rotation(degrees)

    path = write_video(tmp_path / "clip.mp4", RAMPS_8_BIT[:1], "mpeg4", "yuv420p", configure=configure_stream)
    assert scan_video(path)[1].shape == (1, *shape)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_mirroring_display_matrix_is_applied(tmp_path, degrees):
    stored = np.random.default_rng(0).integers(0, 256, (24, 32), np.uint8)

    def configure_stream(stream):
        stream.set_display_rotation(degrees, hflip=True)  # anticlockwise, and then mirrored

    (frame,) = Video(write_video(tmp_path / "clip.mov", [stored], "png", "gray", configure=configure_stream))
    np.testing.assert_array_equal(frame.values[..., 0], np.rot90(stored, degrees // 90)[:, ::-1])


def test_the_reference_white_of_hlg_is_white(tmp_path):
    def configure_stream(stream):
        stream.cctx.color_trc, stream.cctx.color_primaries = ColorTrc.ARIB_STD_B67, ColorPrimaries.BT2020

    signal = np.tile(np.repeat([0, 0.75, 1], 16), (16, 1))  # a highlight must not set the white level
    frames = [np.rint(65535 * signal).astype("u2")]
    path = write_video(tmp_path / "hdr.mkv", frames, "ffv1", "yuv420p10le", "gray16le", configure=configure_stream)
    assert scan_video(path)[1][0, 8, 8::16] == pytest.approx([0, 1, 1], abs=0.02)


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_the_transparent_part_of_a_webm_is_dark(tmp_path, codec):
    frame = np.full((32, 32, 4), 255, np.uint8)
    frame[:16, :, 3] = 0
    path = write_video(tmp_path / "logo.webm", [frame] * 2, codec, "yuva420p", "rgba", options={"auto-alt-ref": "0"})
    np.testing.assert_allclose(scan_video(path)[1], [frame[..., 3] / 255] * 2, atol=0.03)


def test_an_animated_png_has_its_gamma_in_every_frame(tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (100_000).to_bytes(4))
    first, *remaining = map(Image.fromarray, RAMPS_8_BIT)
    first.save(tmp_path / "linear.png", save_all=True, append_images=remaining, pnginfo=chunks)
    np.testing.assert_allclose(scan_video(tmp_path / "linear.png")[1], (RAMPS_8_BIT / 255) ** (1 / 2.2), atol=1e-3)


def write_uneven_video(path):
    """Write frames that last 0.1, 0.5 and 0.1 s."""
    if path.suffix == ".mkv":
        return write_video(path, RAMPS_8_BIT[:3], "ffv1", "gray", timestamps=[0, 1, 6])
    first, *remaining = map(Image.fromarray, RAMPS_8_BIT[:3])
    first.save(path, save_all=True, append_images=remaining, duration=[100, 500, 100])
    return path


@pytest.mark.parametrize("name", ["uneven.gif", "uneven.webp", "uneven.png", "uneven.mkv"])
def test_each_frame_duration_is_in_the_journal_and_the_table(tmp_path, name):
    rows = holotf.video(write_uneven_video(tmp_path / name), tmp_path / "out", iterations=2, **SMALL)
    header, journal_rows = read_journal(tmp_path / "out")
    table_rows = list(csv.DictReader((tmp_path / "out" / "figures.csv").read_text("utf-8-sig").splitlines()))
    for each in (rows, journal_rows, table_rows):
        assert [float(row["duration"]) for row in each] == [0.1, 0.5, 0.1]
    assert name != "uneven.webp" or header["fps"] == pytest.approx(3 / 0.7)


def test_resuming_recomputes_the_frames_of_an_older_reader(tmp_path):
    path, directory = write_uneven_video(tmp_path / "uneven.gif"), tmp_path / "out"
    holotf.video(path, directory, iterations=2, **SMALL)
    header, rows = read_journal(directory)
    old_rows = [{name: row[name] for name in row.keys() - {"reader", "duration"}} for row in rows]
    (directory / ".holotf-journal").write_text("".join(f"{json.dumps(line)}\n" for line in [header, *old_rows]))
    assert [row["duration"] for row in holotf.video(path, directory, iterations=2, **SMALL)] == [0.1, 0.5, 0.1]


def test_the_video_page_plays_and_downloads_each_frame_duration(tmp_path, monkeypatch):
    monkeypatch.setattr(series_page, "solve", solve_job)
    template = videos.build_video_template({"iterations": 2, **SMALL})
    *_, created = series_page._frames(Video(write_uneven_video(tmp_path / "uneven.gif")), template)
    with Image.open(io.BytesIO(base64.b64decode(created.animation.partition(",")[2]))) as animation:
        assert [frame.copy().info["duration"] for frame in ImageSequence.Iterator(animation)] == [100, 500, 100]
    with zipfile.ZipFile(io.BytesIO(created.archive)) as archive:
        archive.extractall(tmp_path / "out")
    durations = {row["hologram"]: row["duration"] for row in read_journal(tmp_path / "out")[1]}
    assert durations == {"0001.png": 0.1, "0002.png": 0.5, "0003.png": 0.1}
