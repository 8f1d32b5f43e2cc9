"""Drawn flies, which the starter does not know, and a person who teaches a replayed trap."""

from contextlib import closing

from support.asking import ask, state_of
from support.broker import wait_until
from support.scenes import photo, scatter
from trapline.ledger.alerts import Alerts
from trapline.service.teacher import Teacher

# Two in three are flies. The first KNOWN are enough to teach them.
INSECTS = scatter(32, seed=3, kinds=("fly", "nesidiocoris", "fly", "fly", "macrolophus", "fly"))
KNOWN = 24


def by_kind(boxes, insects=INSECTS):
    """Sort catches, given as a box for each ID, by the kind of insect that was drawn there."""
    kinds = {}
    for catch_id, (xmin, ymin, xmax, ymax) in boxes.items():
        for one in insects:
            if xmin < one.x < xmax and ymin < one.y < ymax:
                kinds.setdefault(one.kind, []).append(catch_id)
    return kinds


def learn(trap):
    """Let a replayed trap catch up with what people have said, as its loop would."""
    teacher = Teacher(state_of(trap), trap.db, trap.ledger, Alerts(trap.db, trap.outbox))
    with closing(teacher):
        wait_until(lambda: not teacher.poll() and not teacher.is_behind)


def teach(trap, label="fly", flies=12):
    """Show a card, name its bugs and some of its flies, and return the other flies' IDs."""
    trap.show(photo(INSECTS[:KNOWN]))
    kinds = by_kind({catch_id: one.box for catch_id, one in trap.on_card.items()})
    all_flies = kinds.pop("fly")
    for kind, catches in kinds.items():
        ask(trap, "name", catches=catches, label=kind)
    ask(trap, "name", catches=all_flies[:flies], label=label, role="pest")
    learn(trap)
    return all_flies[flies:]
