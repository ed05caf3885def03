"""Chromium and Firefox, which can reach only loopback, and a proxy to put before the service."""

import contextlib
import http.server
import os
import shutil
import threading

from selenium import webdriver
from selenium.webdriver.chrome.service import Service as ChromeDriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.firefox.service import Service as GeckoDriver
from selenium.webdriver.support.select import Select

from harness import wait_until
from servers.conda import conda_environment

ZONE = {**os.environ, "TZ": "Asia/Tokyo"}


def chromium(folder):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                 f"user-data-dir={folder}", *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(service=ChromeDriver(shutil.which("chromedriver"), env=ZONE),
                            options=options)


def firefox(folder):
    driver = conda_environment("geckodriver", "geckodriver=0.37") / "bin" / "geckodriver"
    # Firefox's toolbars would keep its window wider than a phone.
    (folder / "chrome").mkdir()
    (folder / "chrome" / "userChrome.css").write_text(
        ":root { min-width: 0 !important } #navigator-toolbox { display: none !important }")
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    for flag in ("-headless", "-profile", str(folder)):
        options.add_argument(flag)
    options.set_preference("toolkit.legacyUserProfileCustomizations.stylesheets", True)
    options.set_preference("network.dns.disabled", True)
    return webdriver.Firefox(
        service=GeckoDriver(str(driver), log_path=str(folder / "driver.log"), env=ZONE),
        options=options)


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, url, width=1200, height=800):
        if self.browser.name == "firefox":
            self.browser.set_window_size(width, height)
        else:
            self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
                "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500})
        self.browser.get(url)
        assert self.run("return innerWidth") == width
        wait_until(lambda: self.text("#health") != "connecting")

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        """Returns the text of the matching elements that are not hidden."""
        return self.run("""return [...document.querySelectorAll(arguments[0])]
            .filter((e) => !e.closest('[hidden]')).map((e) => e.textContent).join('')""", selector)

    def shows(self, selector, *words):
        try:
            wait_until(lambda: all(str(word) in self.text(selector) for word in words), 20)
        except AssertionError:
            raise AssertionError(f"{selector} has {self.text(selector)!r}, not {words}") from None

    def in_sight(self, selector):
        """Whether the element lies wholly on the screen, with nothing over its first line."""
        return self.run("""const element = document.querySelector(arguments[0]);
            const {top, left, bottom, right} = element.getBoundingClientRect();
            return bottom <= innerHeight && right <= innerWidth &&
                element.contains(document.elementFromPoint(left + 8, top + 8))""", selector)

    def enter(self, selector, words):
        box = self.find(selector)
        box.clear()
        box.send_keys(words, Keys.ENTER)

    def choose(self, selector, name):
        Select(self.find(selector)).select_by_visible_text(name)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def tab_to(self, label):
        for _ in range(40):
            self.press(Keys.TAB)
            if self.run("return document.activeElement.textContent") == label:
                return
        raise AssertionError(f"the Tab key does not reach {label}")

    def clipboard(self):
        """Pastes into a field of the test's own, and leaves the focus where it was."""
        focused = self.browser.switch_to.active_element
        field = self.run("return document.body.appendChild(document.createElement('input'))")
        field.send_keys(Keys.CONTROL, "v")
        return self.run("""arguments[0].remove(); arguments[1].focus();
                           return arguments[0].value""", field, focused)


class ProxyHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        proxy = self.server
        status, kind, body = proxy.html_status, "text/html", "<html><h1>Gateway</h1></html>"
        if not status:
            reply = proxy.service.request(self.path)
            status, kind, body = reply.status, reply.headers["Content-Type"], reply.text
        if proxy.held and proxy.held in self.path:
            proxy.release.wait(30)
        with contextlib.suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


class Proxy(http.server.ThreadingHTTPServer):
    """With `html_status` it answers by itself. A path that has `held` in it waits for `release`."""

    def __init__(self, service):
        super().__init__(("127.0.0.1", 0), ProxyHandler)
        self.service, self.html_status, self.held = service, None, None
        self.release = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *exception):
        self.release.set()
        self.shutdown()
        self.server_close()
