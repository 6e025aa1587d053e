"""The Replay page says what it assumed of a hologram's file."""

import numpy as np
import tifffile
from playwright.sync_api import expect
from web import upload_file, visit_page


def test_replay_says_that_it_read_8_bits_from_a_16_bit_file(tab, tmp_path):
    tifffile.imwrite(tmp_path / "h.tif", np.tile(np.arange(128, dtype=np.uint16) % 16 * 16, (128, 1)))
    page = tab("/?auto=false")
    visit_page(page, "Replay")
    upload_file(page, tmp_path / "h.tif", "replay_upload")
    expect(page.get_by_text("h.tif has 16 bits, but no value above 240, so it is read as 8 bits.")).to_be_visible()
