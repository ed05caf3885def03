"""Checks that the tests of several back ends share."""

from harness import BIN, wait_until


def init(box, url, *options):
    """The warnings of `registry init`."""
    return box.run("registry", "init", "--registry", url, *options).stderr


def refusal(box, url, code, *secrets):
    """The message with which a generator fails to open. It must hold no secret."""
    worker = box.worker(url, wait=False, registry_timeout="3s", start_timeout="1s")
    reply = worker.reply()
    assert reply.get("error") == code, reply
    assert not any(secret in reply["message"] + worker.events() for secret in secrets), reply
    return reply["message"]


def renews(worker):
    """Waits for a renewal that began after this call."""
    before = worker.ask("stats")["renewals"]
    wait_until(lambda: worker.ask("stats")["renewals"] > before + 1, 60, "a renewal")
    worker.wait_for_ids()


def keeps_the_contract(box, url):
    box.execute([BIN / "registry_contract"], env={"ONCELY_TEST_REGISTRY": url}, timeout=300)
