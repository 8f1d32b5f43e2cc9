"""Say in words when insects landed."""

from collections import Counter

from sqlite_utils import Database

from trapline import clock
from trapline.history.timeline import Timeline
from trapline.ledger.additions import was_added
from trapline.reports.catches import span_of
from trapline.store.frames import first_frame_id
from trapline.store.landings import Landing, landing_of
from trapline.web.page.context import PageContext


def arrivals_text(context: PageContext, db: Database, timeline: Timeline, index: int) -> str:
    """Say what landed since the kept photo before this one, and when."""
    if not (arrivals := timeline.arrivals[index]):
        if timeline.frames[index].id == first_frame_id(db, timeline.card_id):
            return "This is the card's first photo, so nothing on it counts as new."
        return "Nothing new was counted."
    numbers = Counter(one.label or "not named" for one in arrivals)
    what = ", ".join(f"{number} {label}" for label, number in numbers.most_common())
    first, last = (landing_of(db, arrivals[end].catch_id) for end in (0, -1))
    assert first
    assert last
    was_missed = any(was_added(one.catch_id) for one in arrivals)
    after = None if was_missed else span_of(first, context.zone)[0]
    return f"Landed {_span_text(context, after, last.by)}: {what}."


def story_of(context: PageContext, landing: Landing, timeline: Timeline) -> str:
    """Say when one insect landed, and whether a photo of that moment is kept."""
    after, by = span_of(landing, context.zone)
    if was_added(landing.catch_id):
        return "The trap had missed it, and a person added it. Slide back to see when it landed."
    if landing.already_there:
        story = f"It was already there at {context.when(by)}." if by else "It was already there."
    else:
        story = f"It landed {_span_text(context, after, by)}."
    if not timeline.frames:
        return story
    shown = timeline.frames[timeline.index_at(landing.frame_id)]
    if shown.id > landing.frame_id:
        later = context.when(shown.time)
        story += f" The photo of that moment is not kept; the next one was taken at {later}."
    elif shown.id < landing.frame_id:
        story += " No photo of it is kept, so only its place is marked."
    return story


def _span_text(context: PageContext, after: str | None, by: str | None) -> str:
    if by is None:
        return "at an unknown time"
    if after is None or after > by:
        return f"by {context.when(by)}"
    start = context.when(after)
    if context.day_of(after) == context.day_of(by):
        start = f"{clock.parse(after).astimezone(context.zone):%H:%M}"
    return f"between {start} and {context.when(by)}"
