"""The page's four flows in real Chromium, by keyboard."""

import base64
import csv
import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from clinic import MARKUP
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from served import served

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
UNNAMED = """() => [...document.querySelectorAll("input, select, progress, button, a, iframe, img")]
    .filter((one) => one.checkVisibility() && !(one.alt === "" && one.parentNode.matches(".stack")))
    .filter((one) => !(one.labels?.[0]?.textContent.trim() || one.ariaLabel || one.title || one.alt
        || (one.matches("button, a") && one.textContent.trim())))
    .map((one) => one.outerHTML)"""
DROP = """([name, data]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0))], name));
    document.getElementById("drop").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, or else the one of `playwright install chromium`."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture(scope="module")
def server(clinic, siglip, tmp_path_factory):
    with served(clinic, "model", "answerer", "-o", tmp_path_factory.mktemp("work"), "--backbone", siglip) as running:
        yield running


@pytest.fixture
def page(browser, server):
    """However a test leaves it, it has loaded nothing from outside, run no user's text, and fits a phone."""
    page, asked, errors = browser.new_page(), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    assert page.evaluate(UNNAMED) == []
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("img[src=x]").count() == 0
    assert (errors, [url for url in asked if not url.startswith(("http://127.0.0.1:", "data:"))]) == ([], [])
    page.close()


def tab_to(page, control):
    expect(control).to_be_visible()
    for _ in range(200):
        if control.evaluate("(one) => one === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError("the Tab key does not reach it")


def press(page, name, role="button"):
    tab_to(page, page.get_by_role(role, name=name, exact=True))
    page.keyboard.press("Enter")


def enter(page, name, text):
    tab_to(page, field := page.get_by_role("textbox", name=name))
    field.clear()
    page.keyboard.type(text)


def test_without_a_model_each_tab_says_what_to_do(page, tmp_path):
    with served(tmp_path) as empty:
        page.goto(empty.address)
        expect(page.get_by_role("button", name="Check the data")).to_be_visible()
        enter(page, "Folder or table", "nowhere\n")
        expect(page.get_by_role("alert")).to_contain_text("does not exist")
        for tab, words in (("Read", "no model yet"), ("Triage", "no classifier yet")):
            press(page, tab, "link")
            expect(page.get_by_text(words)).to_be_visible()
    press(page, "Train", "link")
    press(page, "Check the data")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_train(page, server, clinic):
    page.goto(f"{server.address}#train")
    for name in ("Browse: Folder or table", f"{clinic}/", "scans/"):
        press(page, name)
    expect(page.get_by_role("button", name="train/")).to_be_visible()
    for name in ("Choose this folder", "Check the data"):
        press(page, name)
    expect(page.get_by_role("row", name=f"{MARKUP} 20")).to_be_visible()
    press(page, "Train")
    expect(page.get_by_role("progressbar")).to_be_visible()
    press(page, "Cancel")
    expect(page.locator("#news")).to_contain_text("cancelled")
    press(page, "Train")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="The model scans-1 is ready")).to_be_visible()
    expect(page.frame_locator("iframe").get_by_role("heading", name="Each class against the rest")).to_be_visible()
    server.job("check", data={"path": "new"})
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Checking failed")
    expect(page.get_by_role("button", name="Train", exact=True)).to_be_hidden()
    server.done("check", data={"path": "scans"})


def test_read(page, server, clinic):
    page.goto(server.address, wait_until="networkidle")  # it first shows how the last job ended
    chooser = page.get_by_label("Drop an image")
    chooser.set_input_files(clinic / "new" / "empty.png")
    expect(page.get_by_role("alert")).to_contain_text("the file is empty")
    page.evaluate(DROP, ["grey.dcm", base64.b64encode((clinic / "new" / "grey.dcm").read_bytes()).decode()])
    expect(page.locator(".verdict")).to_have_text("No verdict unfamiliar")
    chooser.set_input_files(clinic / "new" / "00.png")
    expect(page.locator(".verdict")).to_contain_text("red")
    expect(page.get_by_role("img", name=re.compile(r"case \d")).first).to_be_visible()

    tab_to(page, page.get_by_role("slider", name="Heat map opacity"))
    page.keyboard.press("Home")
    expect(page.locator(".heat")).to_have_css("opacity", "0")
    tab_to(page, spot := page.get_by_role("checkbox", name="spot"))
    expect(spot).to_be_checked()
    page.keyboard.press("Space")
    wanted = server.upload("explain", clinic / "new" / "00.png", set="spot=no").json()["text"]
    expect(page.locator("#reading .lead")).to_have_text(wanted)
    expect(spot).to_be_focused()
    press(page, "Back to the model's findings")
    expect(spot).to_be_checked()

    page.get_by_role("combobox", name="Model").select_option("answerer")
    chooser.set_input_files(clinic / "asked" / "pictures-1" / "green" / "0.png")
    enter(page, "Question", f"{MARKUP}\n")
    expect(page.locator("#reading .lead").first).to_have_text(MARKUP)
    enter(page, "Question", "What colour is it?\n")
    expect(page.locator(".verdict")).to_contain_text("green")


def test_triage(page, server):
    page.goto(f"{server.address}#triage", wait_until="networkidle")
    enter(page, "Folder of images", "new\n")
    expect(item := page.locator("#triage-item")).to_contain_text("1 of 27")
    expect(item).to_contain_text("unfamiliar")
    for key in ("ArrowRight", "2", "1", "2", "ArrowLeft", "0"):
        expect(page.locator("#viewer")).to_have_attribute("aria-busy", "false")
        page.keyboard.press(key)
    expect(page.locator("#viewer")).to_have_attribute("aria-busy", "false")
    held = []
    page.route("**/picture", lambda route: held.append(route), times=1)
    with page.expect_request("**/picture"):
        page.keyboard.press("ArrowRight")
    page.keyboard.press("1")
    expect(page.locator("#news")).to_contain_text("not saved")
    held[0].continue_()
    expect(item).to_contain_text("5 of 27")
    expect(saved := page.locator("#triage-saved")).to_contain_text("You have labelled 2.")
    press(page, "Why?")
    expect(page.locator("#triage-explanation .verdict")).to_be_visible()
    names = page.locator("#triage-rows button").all_inner_texts()
    wanted = {names[1]: "red", names[2]: MARKUP}
    with Path(re.search(r"saved in (.+\.csv)", saved.inner_text())[1]).open() as table:
        assert {Path(row["image"]).name: row["label"] for row in csv.DictReader(table)} == wanted
    with page.expect_download() as download:
        press(page, "Export CSV", "link")
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert (len(rows), {Path(row["path"]).name: row["label"] for row in rows if row["reviewed"] == "yes"}) == (
        27,
        wanted,
    )
    press(page, "Later rows")
    expect(item).to_contain_text("21 of 27")
    page.get_by_label("Sort by").select_option("path")
    expect(item).to_contain_text("1 of 27: 00.png")


def test_teach(page, server):
    page.goto(f"{server.address}#teach")
    page.wait_for_load_state("networkidle")
    enter(page, "Folder or table", "scans")
    enter(page, "Finding", f"{MARKUP}\n")
    expect(standing := page.locator("#standing")).to_contain_text("0 present, 0 absent. No AUROC yet")
    for _ in range(2):
        for card in (cards := page.locator("#grid > div")).all():
            shown = Image.open(io.BytesIO(server.get(card.locator("img").get_attribute("src")).content))
            tick = card.get_by_role("button", name="Present" if np.min(shown.getpixel((300, 250))) > 160 else "Absent")
            tab_to(page, tick)
            page.keyboard.press("Space")
            expect(tick).to_have_attribute("aria-pressed", "true")
        press(page, "More images")
        expect(cards.locator("[aria-pressed=true]")).to_have_count(0)
    expect(standing).to_contain_text("It passes the check")
    page.reload()
    press(page, "Those I have ticked")
    expect(page.locator("#grid [aria-pressed=true]")).to_have_count(24)
    press(page, "Retrain on scans")
    expect(page.locator("#retrained").get_by_role("row", name=f"{MARKUP} taught")).to_be_visible()
