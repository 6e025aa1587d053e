"""Pictures in any supported format give the same target as a plain PNG."""

import io
import pickle
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps, PngImagePlugin, TiffImagePlugin

from holotf import api
from holotf.errors import HolotfError
from holotf.io.images import encode_image
from holotf.io.pictures import WHITE, load_colours, load_picture
from holotf.io.rasters import read_raster
from holotf.storage.recipes import from_recipe, to_recipe


@pytest.fixture(scope="module")
def grey(photo):
    """A non-square greyscale picture that spans 0 to 255."""
    return np.asarray(ImageOps.autocontrast(Image.fromarray(photo[:96])))


def load_source(source, max_side=512):
    return load_picture(io.BytesIO(source) if isinstance(source, bytes) else source, max_side)


def encode_rotated(grey, format):
    """Encode `grey` rotated, with an EXIF orientation tag, as a phone camera does."""
    exif = Image.Exif()
    exif[0x0112] = 6
    return encode_image(Image.fromarray(np.rot90(grey)).convert("RGB"), format, exif=exif.tobytes(), quality=95)


def scale_to_depth(grey, white, dtype):
    values = grey / 255 * white
    return (values if np.dtype(dtype).kind == "f" else values.round()).astype(dtype)


def make_palette_image(grey):
    image = Image.fromarray(255 - grey)
    image.putpalette(np.arange(255, -1, -1, np.uint8).repeat(3).tobytes())
    return image


def to_rgb(grey):
    return np.dstack([grey] * 3)


def encode_tiff(array, **options):
    tifffile.imwrite(stream := io.BytesIO(), array, **options)
    return stream.getvalue()


def encode_npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def encode_with_preview(grey):
    with tifffile.TiffWriter(stream := io.BytesIO()) as writer:
        writer.write(grey[::8, ::8], subfiletype=1)
        writer.write(grey)
    return stream.getvalue()


def encode_with_bad_page(grey):
    """Return a TIFF whose next-page offset points to invalid data."""
    content = bytearray(encode_tiff(grey))
    struct.pack_into("<I", content, 10 + 12 * content[8], 1000)
    return content


VARIANTS = {
    "rotated.jpg": lambda g: encode_rotated(g, "JPEG"),
    "rotated.HEIC": lambda g: encode_rotated(g, "HEIF"),
    "cmyk.jpg": lambda g: encode_image(Image.fromarray(g).convert("CMYK"), "JPEG", quality=95),
    "cmyk.tif": lambda g: encode_image(Image.fromarray(g).convert("CMYK"), "TIFF"),
    "palette.tif": lambda g: encode_image(make_palette_image(g), "TIFF"),
    "lossless.webp": lambda g: encode_image(Image.fromarray(g), "WEBP", lossless=True),
    "picture.gif": lambda g: encode_image(Image.fromarray(g), "GIF"),
    "palette.png": lambda g: encode_image(make_palette_image(g)),
    "opaque.png": lambda g: encode_image(Image.fromarray(g).convert("RGBA")),
    "16 bits.png": lambda g: encode_image(Image.fromarray(scale_to_depth(g, 65535, "u2"))),
    "12-bit colour.png": lambda g: imagecodecs.png_encode(to_rgb(scale_to_depth(g, 4095, "u2"))),
    "12-bit colour.ppm": lambda g: b"P6 128 96 65535\n" + to_rgb(scale_to_depth(g, 4095, "u2")).astype(">u2").tobytes(),
    "12 bits.pgm": lambda g: b"P5 128 96 4095\n" + scale_to_depth(g, 4095, ">u2").tobytes(),
    "12 in 16.tif": lambda g: encode_tiff(scale_to_depth(g, 4095, "u2"), compression="lzw", predictor=True),
    "big-endian.tif": lambda g: encode_tiff(scale_to_depth(g, 4000, "i2"), byteorder=">", compression="zlib"),
    "big-endian float.tif": lambda g: encode_tiff(scale_to_depth(g, 3, "f4"), byteorder=">", compression="zlib"),
    "watts.tif": lambda g: encode_tiff(scale_to_depth(g, 1e-60, "f8")),
    "half.tif": lambda g: encode_tiff(scale_to_depth(g, 1, "f2")),
    "32 bits.tif": lambda g: encode_tiff(scale_to_depth(g, 2**32 - 1, "u4"), bigtiff=True, tile=(32, 32)),
    "float colour.tif": lambda g: encode_tiff(to_rgb(scale_to_depth(g, 255, "f4")), photometric="rgb"),
    "planar.tif": lambda g: encode_tiff(
        np.stack([scale_to_depth(g, 65535, "u2")] * 3), photometric="rgb", planarconfig="separate"
    ),
    "white is zero.tif": lambda g: encode_tiff(~scale_to_depth(g, 65535, "u2"), photometric="miniswhite"),
    "white is zero, 8 bits.tif": lambda g: encode_tiff(~g, photometric="miniswhite"),
    "preview first.tif": encode_with_preview,
    "rubbish after.tif": encode_with_bad_page,
    "counts.npy": lambda g: encode_npy(np.asfortranarray(scale_to_depth(g, 3000, ">i4"))),
    "really a png.JPG": lambda g: encode_image(Image.fromarray(g)),
    "写真 é.png": lambda g: encode_image(Image.fromarray(g)),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_file_gives_the_same_target_as_a_clean_png(grey, tmp_path, name):
    (tmp_path / name).write_bytes(VARIANTS[name](grey))
    picture = load_source(tmp_path / name)
    lossy = name in ("rotated.jpg", "rotated.HEIC", "cmyk.jpg")
    assert np.abs(picture.to_target_values(False) - grey / 255).mean() < (0.01 if lossy else 2e-4)
    assert (picture.opacity, picture.warnings) == (None, ())


@pytest.mark.parametrize("mode", ["L", "P"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_is_applied(grey, tmp_path, orientation, mode):
    image = Image.fromarray(grey).convert(mode)
    image.getexif()[0x0112] = orientation
    image.save(tmp_path / "turned.tif", exif=image.getexif())
    assert (load_source(tmp_path / "turned.tif").grey // 257 == np.asarray(ImageOps.exif_transpose(image))).all()


@pytest.mark.parametrize(
    "convert",
    [Image.fromarray, lambda g: g / 255, lambda g: g.astype(int), to_rgb, lambda g: to_rgb(g / 255), lambda g: g[None]],
)
def test_images_and_arrays_give_the_same_target(grey, convert):
    np.testing.assert_allclose(load_source(convert(grey)).to_target_values(False), grey / 255, atol=1e-6)


def test_one_bit_files_and_boolean_arrays_load_as_masks(grey):
    mask = grey > 128
    image = Image.fromarray(mask)
    for source in (mask, encode_image(image), encode_image(image, "TIFF", compression="group4")):
        assert (load_source(source).to_target_values(False) == mask).all()


def test_white_is_255_in_8_bits_and_the_peak_in_deep_data():
    assert load_source(np.array([[0, 51]], np.uint8)).grey.tolist() == [[0, WHITE // 5]]
    assert load_source(np.array([[0, 420, 2100]], np.uint16)).to_target_values(True)[0] == pytest.approx([1, 0.8, 0])
    assert not load_source(np.zeros((2, 2))).grey.any()


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("save", [np.asarray, imagecodecs.png_encode, lambda a: encode_tiff(a * np.uint16(257))])
def test_transparent_pixels_are_dark_also_when_inverted(ink, save):
    logo = np.full((8, 8, 4), ink, np.uint8)
    logo[..., 3] = np.pad(np.full((4, 4), 255), 2)
    picture = load_source(save(logo))
    assert (picture.to_target_values(not ink) == logo[..., 3] / 255).all()
    assert not picture.to_target_values(bool(ink)).any()


def test_transparent_value_in_16_bits_is_dark():
    content = encode_image(Image.fromarray(np.array([[0, 13107, 52428, 65535]], np.uint16)), transparency=65535)
    for source in (content, Image.open(io.BytesIO(content))):
        assert load_source(source).to_target_values(False)[0] == pytest.approx([0, 0.2, 0.8, 0], abs=1e-4)


def test_premultiplied_opacity_is_applied_once():
    samples = np.array([[[51] * 4, [255] * 4]], np.uint8)
    picture = load_source(encode_tiff(samples, photometric="rgb", extrasamples=["assocalpha"]))
    assert picture.to_target_values(False)[0] == pytest.approx([0.2, 1])


def test_loaded_picture_is_reused_or_downscaled_like_its_source(grey):
    source = np.dstack([to_rgb(grey), np.where(grey > 99, 255, 0).astype(np.uint8)])
    picture = load_source(source)
    assert load_source(picture) is picture
    small = load_source(pickle.loads(pickle.dumps(picture)), 32)
    assert small.grey.shape == (24, 32) and (small.grey <= small.opacity).all()
    np.testing.assert_allclose(small.to_target_values(True), load_source(source, 32).to_target_values(True), atol=1e-4)


@pytest.mark.parametrize(("shape", "shrunk"), [((16, 16), (16, 16)), ((200, 6000), (17, 512)), ((1, 2000), (1, 512))])
def test_icons_and_panoramas_keep_aspect_ratio(shape, shrunk):
    assert load_source(np.ones(shape)).grey.shape == shrunk


@pytest.mark.parametrize(
    ("save", "warning"),
    [
        (lambda g: encode_tiff(np.stack([g] + [~g] * 4)), "5 pages"),
        (lambda g: encode_tiff(np.stack([g] + [~g] * 19), imagej=True, truncate=True), "20 pages"),
        (lambda g: encode_tiff(np.dstack([g, ~g]), planarconfig="contig", extrasamples=["unspecified"]), "2 channels"),
        (lambda g: encode_npy(np.stack([g, ~g])), "2 frames"),
        (
            lambda g: encode_image(Image.fromarray(g), "GIF", save_all=True, append_images=[Image.fromarray(~g)]),
            "2 frames",
        ),
        (lambda g: np.where(g, g, -100.0), "down to -100"),
    ],
)
def test_ignored_file_content_produces_warning(grey, save, warning):
    picture = load_source(save(grey))
    assert (picture.grey // 257 == grey).all()
    assert len(picture.warnings) == 1 and warning in picture.warnings[0]


@pytest.mark.parametrize("convert", [np.uint8, np.uint16, Image.fromarray])
def test_colour_is_converted_to_luma_with_warning(convert):
    picture = load_source(convert(np.array([[[255, 0, 0], [0, 255, 0], [255, 255, 255]]], np.uint8)))
    assert picture.to_target_values(False)[0] == pytest.approx([0.299, 0.587, 1], abs=2e-3)
    assert "colour" in picture.warnings[0]


def encode_png_header(width, height):
    def encode_chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = encode_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + encode_chunk(b"IDAT", b"")


def encode_with_stated_size(side):
    with tifffile.TiffFile(stream := io.BytesIO(encode_tiff(np.ones((4, 4), "f4")))) as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages[0].tags[tag].overwrite(side)
    return stream.getvalue()


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda _: b"", "empty or not a picture"),
        (lambda _: b"x,y\n1,2\n", "empty or not a picture"),
        (lambda _: b'<?xml version="1.0"?>\n<svg width="9"/>', "SVG.*export it as PNG"),
        (lambda _: b"%PDF-1.7\n", "PDF.*as PNG"),
        (lambda _: b"MATLAB 5.0 MAT-file, Platform: posix", r"MATLAB .*save the array as \.npy"),
        (lambda _: b"\x89HDF\r\n\x1a\n", r"HDF5 .*save the array as \.npy"),
        (lambda g: encode_image(Image.fromarray(g))[:2000], "cut off"),
        (lambda g: encode_image(Image.fromarray(g), "JPEG")[:1500], "cut off"),
        (lambda g: encode_rotated(g, "HEIF")[:2000], "cut off|not a picture"),
        (lambda g: encode_tiff(g)[:2000], "cut off"),
        (lambda g: encode_npy(g)[:2000], "damaged"),
        (lambda g: encode_tiff(g.astype("c8")), "real numbers"),
        (lambda _: encode_png_header(13000, 13000), "more than 160 megapixels"),
        (lambda _: encode_png_header(90000, 90000), "more than 160 megapixels"),
        (lambda _: encode_with_stated_size(13000), "more than 160 megapixels"),
    ],
)
def test_invalid_file_error_names_file_and_cause(grey, tmp_path, content, cause):
    (tmp_path / "bad.png").write_bytes(content(grey))
    with pytest.raises(HolotfError, match=rf"bad\.png.*({cause})"):
        load_source(tmp_path / "bad.png")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.full((2, 2), np.nan), "NaN"),
        (np.array([[1, np.inf]]), "infinite"),
        (np.ones(5), "shaped"),
        (np.ones((4, 4), complex), "real"),
        (np.ones((0, 4)), "shaped"),
        (np.ones((9, 9, 5)), "shaped"),
        (np.broadcast_to(1.0, (13000, 13000)), "160 megapixels"),
        (Image.new("L", (0, 4)), "no pixels"),
        (3, "not int"),
    ],
)
def test_bad_array_or_type_is_rejected(source, cause):
    with pytest.raises(HolotfError, match=cause):
        load_source(source)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["12-bit colour.png", "12 in 16.tif", "planar.tif", "picture.gif", "counts.npy"])
def test_damaged_file_is_read_or_rejected(grey, name):
    random, content = np.random.default_rng(0), np.frombuffer(VARIANTS[name](grey), np.uint8)
    for _ in range(20):
        damaged = content.copy()
        damaged[random.integers(200, size=2)] = random.integers(256, size=2)
        try:
            assert load_source(damaged.tobytes()).grey.ndim == 2
        except HolotfError as error:
            assert "The picture" in str(error)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group4"), ("P", None), ("CMYK", None), ("YCbCr", None), ("YCbCr", "jpeg"), ("LA", "tiff_lzw")],
)
def test_every_kind_of_tiff_is_decoded_without_pillow(monkeypatch, mode, compression):
    image = Image.fromarray(np.kron([[[204, 102, 51], [0, 51, 255]]], np.ones((16, 16, 1))).astype(np.uint8))
    image = image.convert(mode)
    content = encode_image(image, "TIFF", compression=compression)
    monkeypatch.delattr(TiffImagePlugin.TiffImageFile, "_open")
    values = read_raster(io.BytesIO(content)).values
    assert np.abs(values - np.asarray(image.convert("RGB"), float)).mean() < (2 if compression == "jpeg" else 1e-9)


@pytest.mark.parametrize("magic", [b"P2", b"P3"])
def test_plain_pgm_or_ppm_keeps_full_bit_depth(magic):
    values = np.array([[1, 300], [1000, 4095]])[..., None].repeat(3 if magic == b"P3" else 1, axis=2)
    content = magic + b" 2 2 4095\n# a comment\n" + " ".join(map(str, values.ravel())).encode()
    np.testing.assert_array_equal(read_raster(io.BytesIO(content)).values, values)


def encode_png_with_gamma(values, gamma, has_srgb=False):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", round(gamma * 1e5)))
    if has_srgb:
        chunks.add(b"sRGB", b"\0")
    return encode_image(Image.fromarray(values), pnginfo=chunks)


@pytest.mark.parametrize(("white", "dtype"), [(255, "u1"), (65535, "u2")])
def test_png_gamma_is_converted_to_the_standard_encoding(white, dtype):
    values = np.array([[0, white // 5, white]], dtype)
    content = encode_png_with_gamma(values, 1.0)
    for picture in (load_source(content), *load_colours(io.BytesIO(content), 512)):
        assert picture.to_target_values(False)[0] == pytest.approx([0, 0.2 ** (1 / 2.2), 1], abs=1e-4)
        assert picture.to_target_values(False, linear=True)[0] == pytest.approx([0, 0.2, 1], abs=1e-4)
    np.testing.assert_array_equal(read_raster(io.BytesIO(content)).values[..., 0], values)  # as a beam frame is read
    for standard in (encode_png_with_gamma(values, 0.45), encode_png_with_gamma(values, 1.0, has_srgb=True)):
        assert load_source(standard).grey.tolist() == [[0, WHITE // 5, WHITE]]


def test_linear_overrides_png_gamma_in_plan_and_recipe():
    values = np.tile(np.array([0, 51, 255], np.uint8), (3, 1))
    job = api.create_plan(io.BytesIO(encode_png_with_gamma(values, 1.0)))
    for each in (job, from_recipe(to_recipe(job))):
        np.testing.assert_allclose(
            each.replace_options(linear=True).target.amplitudes[0], np.sqrt(values / 255), atol=1e-4
        )


def test_read_raster_rejects_nan_by_default():
    with pytest.raises(HolotfError, match="NaN"):
        read_raster(np.array([[1, np.nan]]))


LOAD_UNDER_MEMORY_CAP = """
import resource, sys, psutil
from holotf.errors import HolotfError
from holotf.io.pictures import load_picture
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 40 * 2**20,) * 2)
for path in sys.argv[1:]:
    try:
        picture = load_picture(path, 512)
        print(picture.grey.shape, picture.grey.min() // 257)
    except HolotfError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces RLIMIT_AS.")
def test_large_picture_under_memory_cap_is_decoded_or_reports_memory_error(tmp_path):
    image = Image.new("RGB", (6000, 4000), (128, 128, 128))  # 96 MB in Pillow, over twice the cap
    image.save(tmp_path / "progressive.jpg", progressive=True)
    image.convert("L").save(tmp_path / "grey.png", compress_level=1)  # fits the cap as uint8, but not as float32
    image.save(tmp_path / "baseline.jpg")
    command = [sys.executable, "-c", LOAD_UNDER_MEMORY_CAP]
    paths = [tmp_path / name for name in ("progressive.jpg", "grey.png", "baseline.jpg")]
    *error_messages, decoded = subprocess.check_output([*command, *paths], text=True).splitlines()
    assert decoded == "(341, 512) 128"
    for path, error_message in zip(paths[:2], error_messages, strict=True):
        assert error_message.startswith(f"There is not enough memory to read {path}")
