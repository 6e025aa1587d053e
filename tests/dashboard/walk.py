"""A person who operates whatever controls the page has, in a seeded random order."""

import math
import random
import re
import time
from collections import Counter
from contextlib import suppress

from playwright.sync_api import TimeoutError as Gone
from web import scroll_to

MAX_PIXELS = 2.4e6  # of a panel that the walk will choose: larger ones only take longer
ACTION_TIMEOUT_MS = 3000  # milliseconds; a control may go while the walker reaches for it
KINDS = {
    "select": "input[role=combobox]",
    "slider": "input[type=range]",
    "number": "input[type=number]",
    "text": "[data-testid=stTextInput] input, textarea",
    "switch": "input[type=checkbox]",
    "choice": "[role=radiogroup]",
    "upload": "[data-testid=stFileUploaderDropzone]",
    "button": ":is([data-testid=stButton], [data-testid=stDownloadButton]) button:not([aria-label^=Help])",
    "menu": "[data-testid=stPopoverButton]",
    "page": "a[data-testid=stTopNavLink]",
}
FIND_CONTROLS_SCRIPT = """kinds => Object.entries(kinds).flatMap(([kind, selector]) =>
    [...document.querySelectorAll(selector)].map((element, index) => ({
        kind, index,
        label: element.ariaLabel ?? [...element.querySelectorAll("p")].map(part => part.textContent).join(),
        shown: kind == "switch" ? element.checked
            : kind == "choice" ? element.querySelector("[aria-checked=true], [data-selected]")?.textContent
            : element.ariaValueText ?? element.value,
        enabled: !element.disabled && element.ariaDisabled != "true",
        there: (function shown(part) {
            return !part || (getComputedStyle(part).display != "none" && shown(part.parentElement));
        })(element),
    })).filter(control => control.there))"""
REPORT_EXCEPTIONS = """new MutationObserver(() => {
    const shown = document.querySelector("[data-testid=stException]");
    if (shown) reportException(shown.innerText);
}).observe(document, {childList: true, subtree: true})"""


def list_controls(page):
    """Return each control's kind, label and what it shows, in closed folds too."""
    return page.evaluate(FIND_CONTROLS_SCRIPT, KINDS)


def wait_for_rerun(page):
    """Wait for the page to answer, though not for long: people do not always."""
    page.wait_for_timeout(120)
    with suppress(Gone):
        page.wait_for_selector("[data-test-script-state=notRunning]", timeout=600)


class Walker:
    def __init__(self, page, seed, files):
        """`files` returns the files to try in an uploader, given its label."""
        self.page, self.random, self.files = page, random.Random(seed), files
        self.visits, self.action_log, self.exceptions = Counter(), [], []
        page.expose_function("reportException", lambda text: self.exceptions.append(text))
        page.add_init_script(REPORT_EXCEPTIONS)
        page.evaluate(f"() => {{ {REPORT_EXCEPTIONS} }}")

    def take_step(self):
        """Operate one control, most likely one that has been used least."""
        self.page.locator(KINDS["button"]).or_(self.page.locator(KINDS["upload"])).or_(
            self.page.locator(KINDS["choice"])
        ).first.wait_for(state="attached")
        result = [control for control in list_controls(self.page) if control["enabled"]]
        result.append({"kind": "reload", "label": "", "index": 0})
        weights = [(1 + self.visits[control["kind"], control["label"]]) ** -3 for control in result]
        (control,) = self.random.choices(result, weights)
        kind = control["kind"]
        self.action_log.append(f"{time.strftime('%X')} {kind} {control['label']}")
        self.visits[kind, control["label"]] += 1
        try:
            if kind == "reload":
                self.page.reload()
            else:
                element = self.page.locator(KINDS[kind]).nth(control["index"])
                self.scroll_into_view(element)
                self.action_log[-1] += f": {getattr(self, f'_operate_{kind}')(element, control)}"
        except Gone:
            self.action_log[-1] += " (gone)"
            self.page.keyboard.press("Escape")
        wait_for_rerun(self.page)
        assert not self.exceptions, self.exceptions[0]

    def scroll_into_view(self, element):
        fold = element.locator("xpath=ancestor::details[not(@open)]/summary")
        if fold.count():
            fold.click(timeout=ACTION_TIMEOUT_MS)
            self.page.wait_for_timeout(550)  # while it opens
        scroll_to(element, timeout=ACTION_TIMEOUT_MS)

    def _operate_select(self, element, control):
        self.page.wait_for_timeout(100)  # the end of a scroll would close the list
        element.click(timeout=ACTION_TIMEOUT_MS)
        options = self.page.get_by_role("option")
        options.first.wait_for(timeout=ACTION_TIMEOUT_MS)
        names = [name for name in options.all_inner_texts() if _count_pixels(name) < MAX_PIXELS]
        name = self.random.choice(names or [control["shown"]])
        self.page.get_by_role("option", name=name, exact=True).click(timeout=ACTION_TIMEOUT_MS)
        return name

    def _operate_slider(self, element, control):
        key = self.random.choice(["ArrowLeft", "ArrowRight"])
        for _ in range(self.random.randint(1, 2)):
            element.press(key, timeout=ACTION_TIMEOUT_MS)
        return key

    def _operate_number(self, element, control):
        low, high, step = (
            float(element.get_attribute(name, timeout=ACTION_TIMEOUT_MS)) for name in ("min", "max", "step")
        )
        now = float(control["shown"] or low)
        new = min(max(now * self.random.choice([0.6, 0.9, 1.3]) + step, low), high, 1300)
        return self._type_text(
            element, self.random.choice([f"{round(new) if step >= 1 else round(new, 2):g}"] * 4 + [""])
        )

    def _operate_text(self, element, control):
        if element.evaluate("element => element.tagName", timeout=ACTION_TIMEOUT_MS) == "TEXTAREA":
            texts = ["0.3,0.2\n0.6,0.3", "0.4,0.1,2", ""]
        elif element.get_attribute("placeholder", timeout=ACTION_TIMEOUT_MS):  # a number that can be left out
            texts = ["3", "8", "218", "2.5", ""]
        else:
            texts = ["Hi", "Crème", ""]
        return self._type_text(element, self.random.choice([*texts, "**a** <b>:red[b]"]))

    def _type_text(self, element, text):
        element.fill(text, timeout=ACTION_TIMEOUT_MS)
        self.page.keyboard.press(self.random.choice(["Enter", "Tab"]))
        self.page.evaluate("document.activeElement.blur()")
        return repr(text)

    def _operate_switch(self, element, control):
        element.locator("xpath=ancestor::label").click(position={"x": 8, "y": 10}, timeout=ACTION_TIMEOUT_MS)
        return not control["shown"]

    def _operate_choice(self, element, control):
        options = element.locator("[role=radio], [data-testid=stRadioOption]")
        index = self.random.randrange(max(1, options.count()))
        options.nth(index).click(timeout=ACTION_TIMEOUT_MS)
        return index

    def _operate_upload(self, element, control):
        file = self.random.choice(self.files(control["label"]))
        element.locator("input").set_input_files(file, timeout=ACTION_TIMEOUT_MS)
        self.page.wait_for_timeout(300)
        return file.name

    def _operate_button(self, element, control):
        element.click(click_count=self.random.choice([1, 1, 2]), timeout=ACTION_TIMEOUT_MS)
        if control["label"] == "Camera":
            self.page.get_by_role("dialog").get_by_role("button", name="Close").click(timeout=ACTION_TIMEOUT_MS)

    def _operate_menu(self, element, control):
        element.click(timeout=ACTION_TIMEOUT_MS)
        items = self.page.get_by_test_id("stPopoverBody").locator("button:enabled:visible")
        items.first.wait_for(timeout=ACTION_TIMEOUT_MS)
        items.nth(self.random.randrange(max(1, items.count()))).click(timeout=ACTION_TIMEOUT_MS)
        self.page.keyboard.press("Escape")

    def _operate_page(self, element, control):
        element.click(timeout=ACTION_TIMEOUT_MS)


def _count_pixels(name):
    return math.prod(map(int, result.groups())) if (result := re.search(r"(\d+)×(\d+)", name)) else 0
