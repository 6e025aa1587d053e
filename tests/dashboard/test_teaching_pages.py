"""The Compare and Learn pages, in a real browser."""

import csv
import re

from playwright.sync_api import expect
from web import download_file, move_slider, press_button, visit_page, wait_until

from holotf.teaching.lessons import LESSONS


def find_heading(page, number):
    return page.get_by_role("heading", name=LESSONS[number - 1].title)


def test_on_a_phone_every_lesson_fits_and_answers_each_control_in_its_page(tab):
    page = tab("/learn")
    page.set_viewport_size({"width": 390, "height": 720})
    page.reload()
    main = page.get_by_test_id("stMain")
    for number, lesson in enumerate(LESSONS, 1):
        expect(find_heading(page, number)).to_be_visible()
        picture = page.locator(f".st-key-lesson{number}").locator("image").last
        for name, (option, default) in lesson.controls.items():
            before = picture.get_attribute("href")
            if option.kind is str:
                buttons = main.locator(f"[class*=st-key-l{number}_{name}-]").get_by_role("radio")
                buttons.nth(option.choices.index(default) - 1).click()
            else:
                move_slider(main, option.label, "ArrowRight")
            wait_until(lambda: picture.get_attribute("href") != before, name)  # noqa: B023
        parts = main.locator(".katex-html .base, .st-key-lesson_controls").all()
        assert len(parts) > len(lesson.formulas)
        assert all(0 <= (box := part.bounding_box())["x"] <= 390 - box["width"] for part in parts), lesson.title
        if number < len(LESSONS):
            press_button(page, "Next lesson")


def test_back_and_forward_retrace_the_lessons_and_keep_the_other_settings(tab):
    page = tab("/replay?seed=7")
    visit_page(page, "Learn")
    for number in (4, 5):
        page.get_by_test_id("stSidebar").get_by_text(LESSONS[number - 1].title).click()
        expect(find_heading(page, number)).to_be_visible()
        expect(page).to_have_url(re.compile(f"lesson={number}"))
    for go, number in ((page.go_back, 4), (page.go_back, 1), (page.go_forward, 4), (page.go_back, 1)):
        go()
        expect(find_heading(page, number)).to_be_visible()
        expect(page.get_by_role("radio", name=LESSONS[number - 1].title)).to_be_checked()
        expect(page.locator(f".st-key-lesson{number}")).to_be_attached()
        expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached()
    page.go_back()
    expect(page.get_by_role("heading", name="Replay a hologram")).to_be_visible()
    expect(page).to_have_url(re.compile(r"/replay\?seed=7$"))


def download_table(page):
    return list(csv.DictReader(download_file(page, "Table (CSV)").path().read_text().splitlines()))


def test_compare_stops_keeps_finished_runs_and_holds_downloads_for_the_sweep(tab):
    page = tab("/compare?compare_size=128&compare_iterations=100000")
    press_button(page, "Stop")
    expect(page.get_by_text(re.compile(r"Stopped with \d of 4 runs finished"))).to_be_visible()
    move_slider(page, "Iterations", "Home")
    expect(page.get_by_text("Astronaut on a 128×128 panel")).to_contain_text("10 iterations")
    expect(page.locator(".st-key-errors").first).to_contain_text("Paper's mandrill, L-BFGS + CE: 0.035")
    first = download_table(page)
    assert [(row["size"], row["iterations"]) for row in first] == [("128x128", "10")] * 4
    page.get_by_text("Seconds", exact=True).first.click()
    expect(page.locator(".st-key-errors .xtitle").first).to_have_text("Seconds")

    page.get_by_text("Add Gerchberg–Saxton").click()
    expect(page.get_by_test_id("stTable")).to_contain_text(re.compile("Classic Gerch.*Accelerated Gerch"))
    page.get_by_text("Sweep the learning rate").click()
    # This looks at every frame, as `expect` does not: the sweep is soon over.
    page.wait_for_function("() => document.querySelector('[data-testid=stDownloadButton] button:disabled')")
    all_rows = download_table(page)
    assert len(all_rows) == 4 + 2 + 16 and all_rows[:4] == first  # down to their seconds, so not run again
    page.set_viewport_size({"width": 390, "height": 720})
    assert page.locator(".st-key-gallery img").last.bounding_box()["width"] > 120
