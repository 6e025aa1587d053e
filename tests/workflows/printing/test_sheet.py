"""Saved sheets, under a pointer that is simulated with NumPy alone."""

import json
import shutil
import subprocess

import numpy as np
import physics
import pytest
from PIL import Image
from scipy import ndimage

import holotf
from holotf.cli import main
from holotf.targets.text import render_text
from holotf.workflows.printing.page import MAX_PATCHES, PAPERS, lay_out_patches
from holotf.workflows.printing.print_job import PrintJob
from holotf.workflows.printing.replay_preview import ReplayPreview

LETTERS = "OK"
pytestmark = pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")


@pytest.fixture(scope="module")
def sheet():
    return holotf.print_sheet(text=LETTERS, window=physics.OFF_AXIS)


def simulate_pointer(page, x, y, waist, side, curvature=0.0):
    """Return the wall's intensity, (side, side), for a beam of `waist` pixels at the pixel (x, y) of a page."""
    film = np.asarray(page.crop([int(coordinate + sign * side // 2) for sign in (-1, 1) for coordinate in (x, y)]))
    offsets = np.arange(side) - side // 2
    beam, envelope = np.exp((1j * np.pi * curvature - waist**-2) * offsets**2), np.sinc(offsets / side)
    field = np.fft.fftshift(np.fft.fft2(film * np.outer(beam, beam))) * np.outer(envelope, envelope)
    return abs(field) ** 2 / np.sum(abs(beam) ** 2) ** 2


def crop_to_window(field):
    left, top, width, height = (round(fraction * len(field)) for fraction in physics.OFF_AXIS)
    return field[top : top + height, left : left + width]


def compute_correlation(first, other):
    return np.corrcoef(first.ravel(), other.ravel())[0, 1]


@pytest.mark.parametrize(("dpi", "minimum"), [(600, 0.87), (1200, 0.91)])
def test_two_letters_show_wherever_the_pointer_falls(dpi, minimum, tmp_path):
    holotf.print_sheet(text=LETTERS, window=physics.OFF_AXIS, dpi=dpi, waist=1).save(tmp_path / "sheet.png")
    page, waist, side = Image.open(tmp_path / "sheet.png"), dpi / 25.4, 512
    assert page.mode == "1" and page.info["dpi"] == pytest.approx((dpi, dpi), abs=0.02)

    letters, target = Image.fromarray(render_text(LETTERS)), np.zeros((side, side))
    width = len(window := crop_to_window(target))
    height = round(width * letters.height / letters.width)
    window[(width - height) // 2 :][:height] = np.asarray(letters.resize((width, height), Image.Resampling.BOX)) ** 2

    def blur_window(field):
        return ndimage.gaussian_filter(crop_to_window(field), side / (4 * waist))

    positions = np.random.default_rng(0).uniform(0.2, 0.8, (12, 2)) * page.size
    actual = [
        compute_correlation(blur_window(simulate_pointer(page, *position, waist, side)), blur_window(target))
        for position in positions.astype(int)
    ]
    print(f"{dpi} dpi: {min(actual):.3f} to {max(actual):.3f}")  # for docs/printing.md
    assert min(actual) >= minimum


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="Needs poppler")
@pytest.mark.parametrize(("paper", "dpi", "size"), [("a4", 600, (4961, 7016)), ("letter", 300, (2550, 3300))])
def test_poppler_renders_the_pdf_as_the_png(paper, dpi, size, tmp_path):
    created = holotf.print_sheet(text="A", paper=paper, dpi=dpi, waist=600 / dpi, distance=30)
    for name in ("sheet.pdf", "sheet.png"):
        created.save(tmp_path / name)
    command = ["pdftoppm", "-r", str(dpi), "-gray", "-singlefile", "sheet.pdf", "rendered"]
    assert subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stderr == b""
    rendered, page = Image.open(tmp_path / "rendered.pgm"), Image.open(tmp_path / "sheet.png")
    assert rendered.size == page.size == size
    assert rendered.tobytes() == page.convert("L").tobytes()


def test_the_ruler_has_a_mark_every_millimetre_for_100(sheet):
    ink, millimetre = ~np.asarray(sheet.image()), 600 / 25.4
    lower = ink[round(270 * millimetre) :]
    line = np.flatnonzero(lower.sum(axis=1) > 99 * millimetre)[-1]
    edges = np.flatnonzero(np.diff(lower[line + round(millimetre)]))
    marks = edges.reshape(-1, 2).mean(axis=1) / millimetre
    np.testing.assert_allclose(marks - marks[0], np.arange(101), atol=0.05)


@pytest.mark.parametrize("distance", [2, 10, 1000])
def test_the_preview_is_what_a_pointer_shows_through_the_page(sheet, distance):
    film = PrintJob.from_options(text=LETTERS, distance=distance).film
    preview = ReplayPreview.from_result(film, sheet.results[0]).intensity
    pitch, side = 25.4e-3 / 600, len(preview)
    # The preview's beam is 3 waists from a corner of the first tile.
    x, y = (round(edge * 600 / 25.4) + 71 + 10 * film.tile_side for edge in lay_out_patches(1, "a4")[0][:2])
    expected = simulate_pointer(sheet.image(), x, y, 1e-3 / pitch, side, pitch**2 / (532e-9 * distance))
    assert compute_correlation(np.sqrt(preview), np.sqrt(expected)) > 0.98
    assert crop_to_window(preview).sum() == pytest.approx(crop_to_window(expected).sum(), rel=0.03)
    assert preview.sum() == pytest.approx(expected.sum(), rel=0.03)


@pytest.mark.parametrize("paper", PAPERS)
def test_patches_are_at_least_25_mm_wide_within_the_margins_and_disjoint(paper):
    for count in range(1, MAX_PATCHES + 1):
        boxes = np.array(lay_out_patches(count, paper))
        starts, ends = boxes[:, :2], boxes[:, 2:]
        assert len(boxes) == count and (ends - starts).min() >= 25
        assert starts.min() >= 10 and (ends <= np.subtract(PAPERS[paper], 10)).all()
        overlaps = ((starts[:, None] < ends) & (ends[:, None] > starts)).all(axis=2)
        assert overlaps.sum() == count


def test_each_patch_of_a_class_sheet_shows_its_own_picture(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(np.kron(np.eye(2), np.full((32, 32), 255)).astype(np.uint8)).save("squares.png")
    arguments = "print squares.png --text O --text X --copies 2 --distance 20 -o sheet.png --preview wall.png --json"
    main([*arguments.split(), "--window", *map(str, physics.OFF_AXIS)])
    metrics = json.loads(capsys.readouterr().out)
    assert [each["label"] for each in metrics] == ["squares", "O", "X"]
    assert metrics[0]["wall_mm"] == pytest.approx([0.375 * 532e-6 * 20e3 / (25.4 / 600)] * 2)
    assert Image.open("wall.png").size == (3 * 640, 640)

    page, centres = Image.open("sheet.png"), np.reshape(lay_out_patches(6, "a4"), (6, 2, 2)).mean(axis=1) * 600 / 25.4
    observed = [
        ndimage.gaussian_filter(crop_to_window(simulate_pointer(page, *coordinate, 23.6, 256)), 3).ravel()
        for coordinate in centres.astype(int)
    ]
    np.testing.assert_array_equal(np.corrcoef(observed) > 0.9, np.kron(np.eye(3), np.ones((2, 2))))


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"text": LETTERS}, None),
        ({"text": "Hello world class"}, "more detail than this beam can carry"),
        ({"text": "Hello world class", "dpi": 1200}, None),
        ({"text": LETTERS, "waist": 0.3}, "more detail than this beam can carry"),
        ({"pictures": np.ones((9, 9))}, None),
        ({"pictures": np.random.default_rng(0).random((99, 99))}, "more detail than this beam can carry"),
        ({"text": LETTERS, "distance": 2}, "stand 6 m or more"),
        ({"text": LETTERS, "invert": True}, "invert is ignored"),
    ],
)
def test_print_job_warnings(options, warning):
    assert [warning in str(each) for each in PrintJob.from_options(**options).warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o s.pdf", "Give a picture or text to print."),
        ("--text A -o s.jpg", "A sheet must end in .pdf or .png, not '.jpg'."),
        ("--text A -o s.pdf --dpi 9600", "--dpi must be a whole number from 150 to 2400"),
        ("--text A -o s.pdf --waist inf", "--waist must be a number from 0.2 to 5"),
        ("--text A -o s.pdf --paper a3", "--paper must be one of a4, letter"),
        ("--text A --text B -o s.pdf --copies 16", "at most 30 holograms, copies included, not 32."),
        ("--text A -o s.pdf --window 0.3 0.3 0.4 0.4", "--window overlaps its twin"),
        ("--text A -o s.png --preview s.png", "--preview must be another file"),
        ("--text A -o s.png --preview p.pdf", "--preview must end in"),
        ("photo.png -o photo.png", "is also an input"),
    ],
)
def test_a_bad_sheet_is_rejected_in_one_line(arguments, message, photo_file, monkeypatch, capsys):
    monkeypatch.chdir(photo_file.parent)
    with pytest.raises(SystemExit, match="2"):
        main(["print", *arguments.split()])
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and [file.name for file in photo_file.parent.iterdir()] == ["photo.png"]
