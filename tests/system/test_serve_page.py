"""The page, as an engineer on call uses it. Firefox runs in `./test long`."""

import signal
import sqlite3

import pytest
from selenium.webdriver.common.keys import Keys

from browsers import Page, Proxy, chromium, firefox
from harness import ROOT, wait_until
from servers.oncely import Service

pytestmark = pytest.mark.server
PHONE = (390, 700)
TWEET = "1567881733600600065"


@pytest.fixture(scope="module", params=[chromium, pytest.param(firefox, marks=pytest.mark.long)])
def browser(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture
def page(browser, box):
    yield Page(browser)
    browser.get("about:blank")


@pytest.fixture
def service(box):
    return Service(box, "--label", "ids-1")


def test_an_id_is_minted_by_keyboard_and_shown_with_its_bits_and_holder(box, page, service):
    box.worker("local", label="orders-api")
    page.open(service.url, 1200, 1250)
    page.tab_to("Mint")
    page.press(Keys.ENTER)
    page.shows("#inspection", f"pid {service.process.pid} ids-1", "GMT+9")
    assert int(page.text(".bits code"), 2) == int(page.find("#id").get_property("value"))
    assert page.run("""return new Set([...document.querySelectorAll('.bits code')]
                           .map((e) => getComputedStyle(e).color)).size""") == 4
    page.enter("#from", "yesterday 14:00")
    page.shows("main", "BETWEEN", "orders-api")
    if page.browser.name != "firefox":
        assert not [entry for entry in page.browser.get_log("browser")
                    if f"{service.url}/" in entry["message"]]
        page.browser.save_screenshot(str(ROOT / "build" / "page.png"))


def test_text_stays_text(box, page, service):
    page.open(service.url)
    page.enter("#id", str(box.worker("local", label="<b>x</b>").mint()[0]))
    page.shows("#inspection", "<b>x</b>")
    page.shows("#slots", "<b>x</b>")
    page.enter("#id", "9223372036854775807")
    page.shows(".bits code", "0" + "1" * 63)
    page.enter("#from", "<img src=x>")
    page.shows("#bounds .bad", "<img src=x>")
    assert not page.text("main b") and not page.run("return document.images.length")


def test_every_form_is_minted(box, page, service):
    box.run("counter", "init", "orders", "--start", 700)
    page.open(service.url)
    page.choose("#mint [name=text]", "base32")
    page.find("#mint button").click()
    page.shows("#inspection", "base32", "ids-1")
    page.choose("#kind", "uuid7-precise")
    page.find("#mint button").click()
    page.shows("#inspection", "version7")
    page.choose("#kind", "typeid")
    page.enter("#mint [name=prefix]", "user")
    page.shows("#inspection", "user_0", "typeid")
    page.choose("#kind", "ticket")
    page.shows("#counter-values", "orders")
    page.enter("#mint [name=counter]", "orders")
    page.shows("#inspection", "ticket700")
    assert "time" not in page.text("#inspection")


def test_a_range_and_its_sql_are_copied_by_keyboard(box, page, service):
    page.open(service.url)
    page.tab_to("Find range")
    page.press(Keys.ENTER)
    page.shows("#bounds", "BETWEEN")
    copied = []
    for label in ("Copy first", "Copy last", "Copy SQL"):
        page.tab_to(label)
        page.press(Keys.ENTER)
        copied.append(page.clipboard())
    first, last, sql = copied
    assert int(last) - int(first) + 1 == 3_600_000 << 22
    assert sql == f"id BETWEEN {first} AND {last}"


def test_a_range_uses_the_layout_and_the_zone_and_echoes_them(box, page, service):
    page.open(service.url)
    assert page.text("#zone option:nth-child(2)") == "Asia/Tokyo"
    page.choose("#layout", "twitter")
    page.choose("#zone", "Europe/Berlin")
    page.enter("#from", "2026-04-03 14:00")
    page.enter("#to", "2026-04-03 15:00")
    bounds = box.json("range", "--from", "2026-04-03 12:00", "--to", "2026-04-03 13:00",
                      "--layout", "twitter")
    page.shows("#bounds", *bounds.values(), "14:00:00.000+02:00", "15:00:00.000+02:00",
               "Europe/Berlin", "twitter")
    page.enter("#to", "2026-04-03 13:00")
    page.shows("#bounds", "must be later than its start")
    page.choose("#range-kind", "ksuid")
    page.enter("#to", "now")
    page.shows("#bounds", 'COLLATE "C"')


def test_a_pasted_id_is_read_whatever_surrounds_it(page, service):
    page.open(service.url)
    for form in ("“%s”", "`%s`", "%s,", "\u200b%s", "https://example.com/a/%s?b=c#d"):
        [number] = service.ids()
        page.enter("#id", form % number)
        page.shows("#inspection .copyable", number)
        assert not page.text("#inspection .bad")


def test_a_wrong_layout_gets_a_warning_in_sight_on_a_phone(page, service):
    page.open(service.url, *PHONE)
    page.enter("#id", TWEET)
    page.shows("#inspection .bad", "implausible")
    assert page.in_sight("#inspection .bad") and "--" not in page.text("#inspection")
    page.tab_to("Read as twitter")
    page.press(Keys.ENTER)
    page.shows("#inspection", "2022-09-08T14:25:09.781Z")
    assert not page.text("#inspection .bad")

    [number] = service.ids()
    right = service.request(f"/v1/ids/{number}").json()["time"]
    page.enter("#id", number)
    page.shows("#inspection .bad", "not this service's", right)
    assert page.in_sight("#inspection .bad")
    assert page.run("return document.documentElement.scrollWidth") <= PHONE[0]
    page.browser.save_screenshot(str(ROOT / "build" / f"page-phone-{page.browser.name}.png"))
    page.find("#inspection .choices button").click()
    page.shows("#inspection dl", right, "ids-1")


def test_a_stopped_service_leaves_the_fleet_marked_stale_on_a_phone(page, service):
    page.open(service.url, *PHONE)
    page.run("scrollTo(0, 1e6)")
    service.process.kill()
    page.shows("#stale", "Stale", "does not answer")
    page.shows("#health", "stale")
    assert page.in_sight("#stale") and page.in_sight("#health")
    assert page.find("#summary").value_of_css_property("text-decoration-line") == "line-through"


def test_a_corrupt_slot_and_a_missed_renewal_are_shown(box, page):
    box.run("registry", "init", "--lease", "6s")
    service = Service(box)
    box.worker("local", label="stalled", node=7).process.send_signal(signal.SIGSTOP)
    box.ids("--node", 9)
    assert "missed" not in service.request("/v1/status").text
    with sqlite3.connect(box.local_file) as database:
        database.execute("UPDATE oncely_records SET value = '{' WHERE name = 'node-9'")
    page.open(service.url)
    page.shows("#problems", "node-9", "stalled has missed a renewal of node 7")
    assert "missed a renewal" in page.text("#slots") and "problems" in page.text("#health")


def test_a_chosen_node_stays_in_view(box, page, service):
    worker = box.worker("local", label="billing", node=7)
    page.open(service.url, *PHONE)
    page.tab_to("7")
    page.press(Keys.ENTER)
    box.worker("local", label="newcomer", node=5)
    page.shows("#slots", "newcomer")
    assert "billing" in page.text("#chosen") and page.in_sight("#chosen")
    assert page.run("return document.activeElement.textContent") == "7"
    worker.process.stdin.close()
    page.shows("#chosen", "no longer taken", "billing")


def test_a_proxys_html_gets_a_plain_message_that_goes_on_recovery(page, service, launch):
    proxy = launch(Proxy(service))
    page.open(proxy.url)
    page.enter("#from", "nonsense")
    page.shows("#bounds", "no time")
    for proxy.html_status in (200, 502):
        page.find("#mint button").click()
        page.shows("#inspection", f"in its place (HTTP {proxy.html_status})")
    page.shows("#stale", "Stale")
    proxy.html_status = None
    wait_until(lambda: not page.text("#inspection, #stale"))
    assert page.text("#health").startswith("ready") and "no time" in page.text("#bounds")


def test_the_last_request_wins_a_race(page, service, launch):
    proxy = launch(Proxy(service))
    page.open(proxy.url)
    proxy.held = "kind=ksuid"
    for kind in ("ksuid", "ulid"):
        page.choose("#kind", kind)
        page.find("#mint button").click()
    page.shows("#inspection", "ulid")
    shown = page.find("#id").get_property("value")
    proxy.release.set()
    wait_until(lambda: page.run("""return performance.getEntriesByType('resource')
                                       .some((entry) => entry.name.includes('ksuid'))"""))
    page.enter("#from", "-2h")
    page.shows("#bounds", "BETWEEN")
    assert page.find("#id").get_property("value") == shown and shown in page.text("#inspection")


def test_it_asks_for_the_token_and_goes_on_polling(box, page):
    (box.folder / "token").write_text("s3cret")
    service = Service(box, "--token-file", "token")
    page.open(service.url)
    page.enter("#token", "wrong")
    page.shows("#health", "wrong")
    service.process.send_signal(signal.SIGKILL)
    page.shows("#health", "does not answer")
    page.open(Service(box, "--token-file", "token").url)
    page.enter("#token", "s3cret")
    page.shows("#slots", "(here)")
