"""The real pages, in a real browser."""

import re
from urllib.parse import parse_qs, urlparse

import numpy as np
import physics
import pytest
from PIL import Image
from playwright.sync_api import expect
from web import (
    PHONE,
    download_file,
    drag_mouse,
    move_slider,
    open_expander,
    press_button,
    upload_file,
    wait_for_status,
    wait_until,
)

import holotf
from holotf.planning.checkpoints import get_geometric_schedule
from holotf.targets.gallery import SAMPLES

QUICK = "/?panel=256x256&algorithm=gs&iterations=20"
OPTIONS = {"size": (256, 256), "algorithm": "gs", "iterations": 20}
SLIDERS = ("Algorithm", "Loss", "Learning rate", "Iterations")
TEXT_COLOUR_SCRIPT = """text => {
    let opacity = getComputedStyle(text).fillOpacity;
    for (let part = text; part; part = part.parentElement) opacity *= getComputedStyle(part).opacity;
    return [getComputedStyle(text)[text instanceof SVGElement ? "fill" : "color"], opacity];
}"""


def measure_contrast(page, selector):
    """WCAG's ratio between some text and the light theme's side bar, which is its darker background."""
    colour, opacity = page.locator(selector).last.evaluate(TEXT_COLOUR_SCRIPT)
    *ink, alpha = [*map(float, re.findall(r"[\d.]+", colour)), 1][:4]
    paper = np.array([0xF1, 0xF5, 0xF3])
    shades = np.array([paper, paper + alpha * opacity * (ink - paper)]) / 255
    lighter, dark = ((shades + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]
    return (lighter + 0.05) / (dark + 0.05)


def list_runs(page):
    """Each listed run's name and colour, from the top."""
    return page.locator(".st-key-runs [data-testid=stHorizontalBlock]:has(.swatch)").evaluate_all(
        "rows => rows.map(row => [row.querySelector('p').innerText, row.querySelector('.swatch').style.background])"
    )


def read_pixels(downloaded):
    return np.asarray(Image.open(downloaded.path()))


def test_it_starts_by_itself_fits_a_projector_and_asks_no_other_host(browser, tab, dashboard):
    page = tab("/_stcore/health")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(dashboard)
    wait_for_status(page, "Done: 200 iterations on the")
    expect(page.locator(".st-key-pictures image")).to_have_count(3)
    dots = page.locator(".st-key-curve_mse .point")
    expect(dots).to_have_count(len(get_geometric_schedule(200)))
    pictures = page.locator(".st-key-pictures svg").all()
    sliders = [page.get_by_test_id("stSlider").filter(has_text=label) for label in SLIDERS]
    buttons = [page.get_by_role("button", name="Download")]
    for part in (*pictures, page.locator(".st-key-curve_mse"), *sliders, *buttons):
        expect(part.first).to_be_in_viewport(ratio=1)
    assert min(picture.bounding_box()["width"] for picture in pictures) > 220

    result = holotf.compute(SAMPLES["cat"], every=200)
    errors = page.locator(".st-key-curve_mse .js-plotly-plot").evaluate("chart => chart.data[0].y")
    assert [errors[0], errors[-1]] == pytest.approx([checkpoint.mse for checkpoint in result.checkpoints])
    assert errors[-1] == pytest.approx(result.mse, rel=0.1) and errors[-1] < errors[0] / 2
    assert (
        min(measure_contrast(page, text) for text in ("figcaption", "[data-testid=stCaptionContainer] p", ".xtitle"))
        > 4.5
    )
    assert (read_pixels(download_file(page)) == (result.phase[0] > 1)).all()
    assert [url for url in requests if not url.startswith((dashboard, "data:", "blob:"))] == []


def test_upload_move_a_slider_download_and_check_the_pixels(tab, photo, photo_file):
    page = tab(QUICK)
    wait_for_status(page)
    upload_file(page, photo_file)
    expect(page.get_by_test_id("stSidebar").get_by_role("combobox").first).to_have_value("photo.png")
    move_slider(page, "Iterations", "ArrowRight", 4)
    wait_for_status(page, "Done: 100 iterations")
    file = download_file(page)
    assert file.suggested_filename == "photo-hologram-256x256.png"
    assert (read_pixels(file) == (holotf.compute(photo, **OPTIONS | {"iterations": 100}).phase[0] > 1)).all()
    assert physics.score_phase(np.pi * read_pixels(file)[None], photo, physics.OFF_AXIS)[0] > 22
    expect(page).to_have_url(re.compile("iterations=100"))
    expect(page.locator(".st-key-runs p").first).to_contain_text(re.compile("(?=.*100 iterations).*photo.png"))
    for label, used in (("Loss", "MSE"), ("Learning rate", "Not used")):
        expect(page.get_by_role("slider", name=label)).to_be_disabled()
        expect(page.get_by_role("slider", name=label)).to_have_attribute("aria-valuetext", used)

    seconds = page.get_by_test_id("stMetric").last.inner_text()
    page.get_by_role("link", name="Replay").click()
    expect(page.get_by_role("heading", name="Replay a hologram")).to_be_visible()
    page.get_by_role("link", name="Make").click()
    wait_for_status(page, "Done: 100 iterations")
    assert page.get_by_test_id("stMetric").last.inner_text() == seconds
    assert (read_pixels(download_file(page)) == read_pixels(file)).all()


def test_stop_keeps_the_result_and_its_bundle_loads_back(tab, tmp_path):
    page = tab("/?panel=256x256&algorithm=gs&iterations=100000&picture=coffee&beam=gaussian&waist=2&invert=true")
    expect(page.locator(".st-key-status")).to_contain_text("Iteration")
    press_button(page, "Stop")
    wait_for_status(page, "on request")
    retained, output = read_pixels(download_file(page)), page.locator(".st-key-status").inner_text()
    page.get_by_text("More formats").first.click()
    download_file(page, "Everything").save_as(tmp_path / "kept.zip")

    other = tab(QUICK + "&picture=text")
    wait_for_status(other)
    upload_file(other, tmp_path / "kept.zip")
    wait_for_status(other, output)
    assert (read_pixels(download_file(other)) == retained).all()


def test_without_automatic_start_nothing_runs_until_asked(tab):
    page = tab(QUICK + "&auto=false")
    wait_for_status(page, "Press Start")
    press_button(page, "Start")
    wait_for_status(page, "Done: 20 iterations")
    move_slider(page, "Iterations", "ArrowRight")
    wait_for_status(page, "earlier settings")


def test_a_bad_upload_names_its_cause_as_text_and_the_last_result_stays(tab):
    page = tab(QUICK)
    wait_for_status(page)
    before = read_pixels(download_file(page))
    name = "**not** <b>bold :red[x].png"
    upload_file(page, {"name": name, "mimeType": "image/png", "buffer": b"words"})
    expect(page.locator(".st-key-refusal_picture").get_by_role("alert")).to_contain_text(
        f"{name} is empty or not a picture"
    )
    assert (read_pixels(download_file(page)) == before).all()


def test_a_damaged_link_says_what_it_ignored_and_keeps_the_rest(tab):
    page = tab(QUICK + "&levels=1&window=0,1&nonsense=3&picture=/etc/hostname")
    wait_for_status(page, "Done: 20 iterations")
    for word in ("levels must be", "window must be", "nonsense is not", "picture must be"):
        expect(page.get_by_role("alert")).to_contain_text(word)


def test_the_window_moves_and_is_refused_on_its_twin(tab):
    page = tab(QUICK + "&view=field&picture=astronaut&focal_length=200")
    expect(page.get_by_text("spans 2.93 mm × 2.93 mm")).to_be_visible()
    page.get_by_test_id("stSidebar").get_by_text("Window and brightness").click()
    move_slider(page, "Size", "ArrowLeft")
    expect(page.get_by_text("spans 2.89 mm × 2.89 mm")).to_be_visible()
    move_slider(page, "Down", "PageUp", 2)
    expect(page.locator("details").get_by_role("alert")).to_contain_text("Window overlaps its twin")
    expect(page.get_by_role("alert")).to_have_count(1)
    page.get_by_role("button", name="Default window").first.click()
    expect(page.get_by_text("spans 2.93 mm × 2.93 mm")).to_be_visible()

    field = page.locator(".st-key-field svg")
    for start, end, window in (
        ((0.5, 0.25), (0.3, 0.3), (0.1125, 0.1125, 0.375, 0.375)),  # the box, from (0.3125, 0.0625)
        ((0.4875, 0.4875), (0.3125, 0.3), (0.1125, 0.1125, 0.2, 0.2)),  # its corner
        ((0.4, 0.4), (0.7, 0.6), (0.4, 0.4, 0.3, 0.3)),  # a new one, on the zero order
    ):
        link = page.url
        drag_mouse(page, field, start, end)
        expect(page).not_to_have_url(link)
        placed = parse_qs(urlparse(page.url).query)["window"][0].split(",")
        assert list(map(float, placed)) == pytest.approx(window, abs=0.005)
        expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached()
    expect(page.locator(".st-key-refusal_dragged")).to_contain_text("Window overlaps its twin")


def test_runs_keep_their_names_colours_and_zoom_and_one_can_be_pinned(tab):
    page = tab(QUICK + "&learning_rate=0.5")
    wait_for_status(page)
    target, hologram, replay = (page.locator(".st-key-pictures svg").nth(k) for k in range(3))
    drag_mouse(page, target, (0.25, 0.5), (0.5, 0.6))
    press_button(page, "Pin")
    (first,) = list_runs(page)
    for iterations in (30, 50, 75, 100, 150):
        move_slider(page, "Iterations", "ArrowRight")
        wait_for_status(page, f"Done: {iterations} iterations")
    wait_until(lambda: len(list_runs(page)) == 6, "the pinned run and five more")
    listed = list_runs(page)
    assert listed[0][0] == "6. Accelerated GS, 150 iterations, Cat" and listed[-1] == first
    assert len({colour for _, colour in listed}) == 6
    for picture, view in ((replay, (0.25, 0.5, 0.25, 0.25)), (hologram, (0, 0, 1, 1))):
        assert list(map(float, picture.get_attribute("viewBox").split())) == pytest.approx(view, abs=0.01)
    press_button(page, "Clear the rest")
    wait_until(lambda: list_runs(page) == [listed[0], first], "the rest to go")
    page.get_by_role("button", name="Zoom out").first.click()
    expect(replay).to_have_attribute("viewBox", "0 0 1 1")
    page.get_by_text("Start automatically").click()
    move_slider(page, "Algorithm", "Home")
    expect(page.get_by_role("slider", name="Learning rate")).to_have_attribute("aria-valuetext", "0.5")


def test_the_camera_takes_the_picture(tab):
    page = tab(QUICK + "&picture=shape", permissions=["camera"])
    page.get_by_role("button", name="Camera").first.click()
    page.wait_for_function("() => document.querySelector('video')?.currentTime > 0")
    page.get_by_role("button", name="Take Photo").click()
    expect(page.get_by_role("combobox", name="Picture")).to_have_value("camera-1.jpg")
    expect(page.locator("video")).to_have_count(0)
    assert download_file(page).suggested_filename == "camera-1-hologram-256x256.png"


def test_a_phone_shows_large_pictures_scrolls_over_them_and_tells_a_refusal(tab):
    page = tab(QUICK, **PHONE)
    main, touch = page.get_by_test_id("stMain"), page.context.new_cdp_session(page)

    def check_layout():
        expect(page.locator(".picture-row svg").first).to_be_visible()
        assert min(picture.bounding_box()["width"] for picture in page.locator(".picture-row svg").all()) > 170
        for part in (main, *page.locator("figcaption, .katex-display").all()):
            assert part.evaluate("part => part.scrollWidth <= part.clientWidth")

    wait_for_status(page)
    check_layout()
    for part in (page.locator(".picture-row svg").first, page.locator(".st-key-curve_mse .nsewdrag")):
        part.evaluate("part => part.scrollIntoView({block: 'center'})")
        box, before = part.bounding_box(), main.evaluate("main => main.scrollTop")
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for kind, rise in (("touchStart", 0), ("touchMove", 30), ("touchMove", 60)):
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - rise}]})
        wait_until(lambda: main.evaluate("main => main.scrollTop") > before, "a swipe to scroll")  # noqa: B023
        touch.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
    page.goto(page.url + "&window=0.4,0.4,0.2,0.2")
    expect(main.get_by_role("alert")).to_contain_text("Window overlaps its twin")
    page.goto(page.url.split("?")[0] + "learn")
    check_layout()


@pytest.mark.parametrize(
    ("link", "displayed_values"),
    [
        ("model=grid", "On a screen"),
        ("picture=spots&layout=ring&view=relight", "Uniformity under that beam"),
        ("picture=shape&shape=disc&view=relight", "The other beam"),
        ("picture=text&planes=1&view=focus", "The whole field at that distance"),
        ("planes=2&levels=256", "Plane"),
        ("frames=4", "frame 1 of 4"),
    ],
)
def test_each_kind_of_hologram(tab, link, displayed_values):
    page = tab(f"{QUICK}&{link}")
    wait_for_status(page)
    expect(page.get_by_test_id("stMain").get_by_text(displayed_values).first).to_be_visible()
    move_slider(page, "Saved iteration", "ArrowLeft")
    expect(page.get_by_text("Iteration 19, on the solver's samples").first).to_be_visible()
    expect(page.get_by_test_id("stException")).to_have_count(0)


def test_a_bench_is_saved_and_loaded(tab, tmp_path):
    page = tab("/?panel=holoeye-leto&levels=256&grey_2pi=218&mirror_x=true&beam=gaussian&waist=2.5&auto=false")
    open_expander(page, "Bench and calibration")
    download_file(page, "Save this bench").save_as(tmp_path / "bench.json")
    bench = holotf.load_bench(tmp_path / "bench.json")
    assert (bench.slm.name, bench.waist, bench.calibration.grey_2pi) == ("holoeye-leto", 2.5, 218)
    other = tab("/?auto=false")
    open_expander(other, "Bench and calibration")
    upload_file(other, tmp_path / "bench.json", "bench_file")
    expect(other.get_by_role("textbox", name="Grey value for 2π")).to_have_value("218")
    assert download_file(other, "Save this bench").path().read_bytes() == bench.to_json()


def test_replay_takes_an_upload(tab, tmp_path):
    Image.fromarray(np.indices((64, 64)).sum(axis=0) % 8 < 4).save(tmp_path / "grating.bmp")
    page = tab("/replay")
    upload_file(page, tmp_path / "grating.bmp", "replay_upload")
    expect(page.locator(".st-key-replayed image")).to_have_count(1)
