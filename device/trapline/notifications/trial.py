"""Try the URLs with a test, for `trapline check` and `trapline collect`."""

from collections.abc import Iterator
from concurrent.futures import Future
from threading import Thread

from trapline.notifications.pictures import photo_picture
from trapline.notifications.targets import Target
from trapline.simulator.card import draw_card
from trapline.store.deliveries import Notification
from trapline.text import one_line


def send_test(targets: list[Target], sender: str) -> Iterator[tuple[Target, str | None]]:
    """Send a test to all targets at once, and yield each with why it failed, or None."""
    card = draw_card({"whitefly": 5, "fly": 2}, seed=1, size=(640, 480))
    test = Notification(
        one_line(f"A test from {sender}"),
        one_line(
            f"Alerts from {sender} will arrive here. This test has a drawn card as its picture."
        ),
        photo_picture(card.pixels),
    )
    tries: list[tuple[Target, Future[str | None]]] = [(target, Future()) for target in targets]

    def send(target: Target, cause: "Future[str | None]") -> None:
        cause.set_result(target.send(test).cause)

    for one in tries:
        # A daemon, so that Ctrl-C need not wait for a server that hangs.
        Thread(target=send, args=one, daemon=True).start()
    for target, cause in tries:
        yield target, cause.result()
