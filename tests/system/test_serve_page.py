import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service as Driver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from harness import ROOT, wait_until
from servers.oncely import Service

pytestmark = pytest.mark.server


@pytest.fixture
def browser(tmp_path):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                 f"user-data-dir={tmp_path}/profile", *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(service=Driver(shutil.which("chromedriver")), options=options) as chrome:
        yield chrome


def text(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent).join('')",
        selector)


def enter(browser, field, words):
    box = browser.find_element(By.ID, field)
    box.clear()
    box.send_keys(words, Keys.ENTER)


def resize(browser, width, height, mobile):
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": width, "height": height, "deviceScaleFactor": 1, "mobile": mobile})


def test_minting_inspecting_ranges_and_the_fleet(box, browser):
    service = Service(box, "--label", "ids-1")
    resize(browser, 1200, 800, False)
    browser.get(service.url)

    ActionChains(browser).send_keys(Keys.TAB, Keys.TAB, Keys.ENTER).perform()
    bits = wait_until(lambda: text(browser, ".bits code"))
    assert int(bits, 2) == int(browser.find_element(By.ID, "id").get_attribute("value"))
    fields = browser.find_elements(By.CSS_SELECTOR, ".bits code")
    assert len({field.value_of_css_property("color") for field in fields}) == 4
    assert f"pid {service.process.pid} ids-1" in text(browser, "#inspection")

    enter(browser, "from", "2026-04-03 14:30+02:00")
    first = box.json("range", "--from", "2026-04-03 12:30", "--to", "now")["first"]
    wait_until(lambda: first in text(browser, "#bounds"))

    box.worker("local", label="orders-api")
    wait_until(lambda: "orders-api" in text(browser, "#slots"))
    browser.save_screenshot(str(ROOT / "build" / "page.png"))
    assert browser.get_log("browser") == []

    enter(browser, "id", str(box.worker("local", label="<b>x</b>").mint()[0]))
    wait_until(lambda: all("<b>x</b>" in text(browser, part) for part in ("#slots", "#inspection")))
    enter(browser, "id", "9223372036854775807")
    wait_until(lambda: text(browser, ".bits code") == "0" + "1" * 63)
    enter(browser, "id", "<img src=x>")
    wait_until(lambda: text(browser, "#inspection .bad"))
    assert not browser.find_elements(By.CSS_SELECTOR, "main b, main img")

    resize(browser, 360, 1500, True)
    enter(browser, "id", "017F22E2-79B0-7CC3-98C4-DC0C0C07398F")
    wait_until(lambda: "2022-02-22T19:22:22.000Z" in text(browser, "#inspection"))
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    browser.save_screenshot(str(ROOT / "build" / "page-phone.png"))

    service.process.kill()
    wait_until(lambda: "does not answer" in text(browser, "#health"))


def test_it_asks_for_the_token(box, browser):
    (box.folder / "token").write_text("s3cret")
    browser.get(Service(box, "--token-file", "token").url)
    wait_until(browser.find_element(By.ID, "token").is_displayed)
    enter(browser, "token", "wrong")
    wait_until(lambda: "wrong" in text(browser, "#health"))
    enter(browser, "token", "s3cret")
    wait_until(lambda: "(here)" in text(browser, "#slots"))
