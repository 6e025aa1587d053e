"""Printed film as a panel."""

import pytest
from playwright.sync_api import expect
from web import choose_option, download_file, open_expander, wait_for_status

import holotf


def test_film_gives_the_librarys_sheet_and_says_what_the_beam_cannot_carry(tab):
    page = tab("/?auto=false")
    main = page.get_by_test_id("stMain")
    choose_option(page, "Panel", "Printed film")
    wait_for_status(page, "Done: 1 hologram on A4, at 600 dpi.")
    expect(main).to_contain_text("55×40 mm on a wall 10 m away")
    expect(main.get_by_role("alert")).to_have_count(0)

    open_expander(page, "Sheet for a class")
    page.get_by_role("textbox", name="More words").fill("OK\n\n**Far** too many words")
    file = download_file(page, "Download PDF")  # the click follows the edit at once, and waits for its tiles
    wait_for_status(page, "Done: 3 holograms")
    expect(main.get_by_role("alert")).to_contain_text("“**Far** too many words” has more detail")
    with pytest.warns(holotf.HolotfWarning, match="more detail"):
        expected = holotf.print_sheet(text=["Hi", "OK", "**Far** too many words"])
    assert file.path().read_bytes() == expected.file(".pdf")

    choose_option(page, "Picture", "Spots")
    expect(page.get_by_test_id("stSidebar").get_by_role("alert")).to_contain_text("shows pictures and text")
    choose_option(page, "Panel", "Simulated, 256×256")
    expect(page.get_by_role("slider", name="Iterations")).to_be_visible()
