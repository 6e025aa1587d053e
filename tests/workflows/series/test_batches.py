"""Batches of pictures."""

import csv
from pathlib import Path

import pytest
from PIL import Image

import holotf
from holotf import HolotfError
from holotf.cli import main

QUICK = {"size": (128, 128), "algorithm": "gs", "iterations": 5}


def test_a_batch_skips_a_bad_file_deduplicates_and_escapes_names_and_resumes(photo, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pictures = {"a/x.png": photo, "b/X.bmp": photo.T, "=1+1.png": photo[::-1], "b/x-2.png": 255 - photo}
    for name, picture in pictures.items():
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(picture).save(name)
    Path("a/broken.png").write_text("words")
    line = "batch a b/X.bmp =1+1.png b/x-2.png -o out --size 128x128 --algorithm gs --iterations 5"
    arguments = line.split()
    with pytest.raises(SystemExit, match="1"):
        main(arguments)
    assert "broken.png is empty or not a picture" in capsys.readouterr().err
    rows = {row["picture"]: row for row in csv.DictReader(Path("out/figures.csv").read_text("utf-8-sig").splitlines())}
    assert rows["'=1+1.png"]["hologram"] == "'=1+1.png" and rows["a/broken.png"]["error"]
    for name, picture in pictures.items():
        row, expected = rows[name.replace("=", "'=")], holotf.compute(picture, **QUICK)
        assert (Path("out") / row["hologram"].lstrip("'")).read_bytes() == expected.file(".png")
        assert float(row["psnr"]) == pytest.approx(expected.psnr, abs=0.01)
    assert len({path.name.lower() for path in Path("out").glob("*.png")}) == 4

    written = Path("out/x.png").stat().st_mtime_ns
    Image.fromarray(photo // 2).save("a/broken.png")
    main(arguments)
    assert Path("out/x.png").stat().st_mtime_ns == written and Path("out/broken.png").exists()


def test_a_batch_rejects_a_non_empty_output_directory(photo_file):
    with pytest.raises(HolotfError, match="is not empty"):
        holotf.batch(photo_file.parent, photo_file.parent, **QUICK)


def test_compute_suggests_batch_for_a_directory_or_many_pictures(photo_file):
    for pictures in (photo_file.parent, [photo_file] * 9):
        with pytest.raises(HolotfError, match="use holotf batch"):
            holotf.compute(pictures)
