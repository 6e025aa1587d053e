"""A one-page, lossless PDF of a 1-bit image at true size (ISO 32000-1, sections 7.5 and 8.9).

Pillow's writer uses fax compression, which enlarges a hologram, and cannot set the viewer's print scaling to none.
"""

import math
import zlib

from PIL import Image

POINTS_PER_INCH = 72
# In pixels. If an image's edge lies exactly on a pixel boundary, Poppler includes both pixels and resamples the image.
INSET = 0.02


def to_pdf(image: Image.Image, dpi: int, paper: tuple[float, float]) -> bytes:
    """Return a page of `paper` (width, height) in inches, with `image` from its top left corner."""
    width, height = (math.floor(side * POINTS_PER_INCH * 1e4) / 1e4 for side in paper)  # rounding up could add a pixel
    pixel = POINTS_PER_INCH / dpi
    width_points, height_points = ((pixels - 2 * INSET) * pixel for pixels in image.size)
    draw_command = (
        f"{width_points:.5f} 0 0 {height_points:.5f} {INSET * pixel:.5f} "
        f"{height - INSET * pixel - height_points:.5f} cm /Sheet Do"
    )
    return _encode_document(
        b"<< /Type /Catalog /Pages 2 0 R /ViewerPreferences << /PrintScaling /None >> >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {width} {height}] /Contents 4 0 R "
        "/Resources << /XObject << /Sheet 5 0 R >> >> >>".encode(),
        _encode_stream(draw_command.encode()),
        _encode_stream(
            image.tobytes(),
            f"/Type /XObject /Subtype /Image /Width {image.width} /Height {image.height} "
            "/ColorSpace /DeviceGray /BitsPerComponent 1 /Interpolate false",
        ),
    )


def _encode_stream(content: bytes, entries: str = "") -> bytes:
    packed = zlib.compress(content)
    return b"<< %b /Filter /FlateDecode /Length %d >>\nstream\n%b\nendstream" % (entries.encode(), len(packed), packed)


def _encode_document(*objects: bytes) -> bytes:
    """Return a PDF file of `objects`, numbered from 1. The first must be the catalogue."""
    body, table = b"%PDF-1.6\n%\xff\xff\xff\xff\n", b"0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    count = len(objects) + 1
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (count, len(body))
    return b"%bxref\n0 %d\n%b%b" % (body, count, table, trailer)
