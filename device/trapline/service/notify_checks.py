"""Check the URLs for notifications, for `trapline check` and `trapline collect`."""

from collections.abc import Iterator
from concurrent.futures import Future
from threading import Thread

from trapline.config.alerts import NotifyConfig
from trapline.errors import ConfigError
from trapline.notifications.pictures import photo_picture
from trapline.notifications.targets import Target, targets_of
from trapline.service.checks import Check
from trapline.simulator.card import draw_card
from trapline.store.deliveries import Notification


def notify_checks(config: NotifyConfig, sender: str, sends_test: bool) -> Iterator[Check]:
    """Check the form of the URLs and, if asked, that each takes a test from `sender`."""
    try:
        targets = targets_of(config)
    except ConfigError as error:
        yield Check("notify", "fail", str(error), "correct it in the config")
        return
    if not sends_test:
        for target in targets:
            yield Check("notify", "pass", f"{target.name} is well formed; try it with --send-test")
    elif not targets:
        yield Check("notify", "fail", "no URL is set, so no alert is sent", "set notify.urls")
    else:
        card = draw_card({"whitefly": 5, "fly": 2}, seed=1, size=(640, 480))
        body = f"Alerts from {sender} will arrive here. This test has a drawn card as its picture."
        test = Notification(f"A test from {sender}", body, photo_picture(card.pixels))
        for check in [_start_test(target, test) for target in targets]:
            yield check.result()


def _start_test(target: Target, test: Notification) -> "Future[Check]":
    def send() -> None:
        if cause := target.send(test).cause:
            remedy = "check the URL, and this machine's network"
            check.set_result(Check("notify", "fail", f"{target.name}: {cause}", remedy))
        else:
            check.set_result(Check("notify", "pass", f"{target.name} took a test; see if it came"))

    check: Future[Check] = Future()
    # A daemon, so that Ctrl-C need not wait for a server that hangs.
    Thread(target=send, daemon=True).start()
    return check
