"""Send a backlog as a few summaries, and not as a flood."""

import time
from itertools import accumulate, takewhile

from trapline.store.deliveries import MOST_SENT_SINGLY, Notification, Waiting

# How much of the queue is needed to decide on its next message.
LOOK_AHEAD = 2 * MOST_SENT_SINGLY
# Longer than a night or a day's outage. Such alerts mostly come from a folder of old photos.
_OLD_NEWS_S, _MOST_OLD_NEWS = 2 * 24 * 3600, 5
# ntfy and Telegram take about 4,000.
_SUMMARY_BYTES = 3500
_BETWEEN = "\n\n"


def is_old_news(one: Waiting) -> bool:
    return time.time() - one.raised > _OLD_NEWS_S


def next_message(waiting: list[Waiting], max_body_bytes: int) -> tuple[list[int], Notification]:
    """Return the first alert's notification or, in a backlog, a summary of the first several."""
    first, room = waiting[0], min(max_body_bytes, _SUMMARY_BYTES)
    if len(waiting) > MOST_SENT_SINGLY or sum(map(is_old_news, waiting)) > _MOST_OLD_NEWS:
        # The newest keeps its picture. Some of the URL's recipients may have had the oldest.
        alike = list(takewhile(lambda one: one.reached == first.reached, waiting[:-1]))
        sizes = accumulate(len((one.body + _BETWEEN).encode()) for one in alike)
        chosen = [one for one, size in zip(alike, sizes, strict=True) if size <= room]
        if len(chosen) > 1:
            body = _BETWEEN.join(one.body for one in chosen)
            return [one.id for one in chosen], Notification(f"{len(chosen)} alerts", body)
    return [first.id], Notification(first.title, first.body)
