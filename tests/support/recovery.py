"""Whatever has happened to a trap, it must count its card again. The cards are simulated."""

from contextlib import suppress

import cv2
import numpy as np

from support.replay import total
from support.scenes import SIZE, exposed, moved, photo, scatter
from trapline.errors import ChangeError
from trapline.ledger.changes import CardChanges
from trapline.simulator import weather
from trapline.simulator.scenery import swung

*CARD, LATECOMER = scatter(13, seed=1)
OTHER = scatter(7, seed=2)
EFFECTS = ("fog", "mist", "hand", "blocked", "blurred", "dark", "glare", "shadow")
COMMANDS = {"new": "declare_new", "undo": "undo", "redo": "redo"}
EVENTS = (*EFFECTS, *COMMANDS, "card", "other", "bare", "swing", "turned", "restart")


def swinging(pixels, twist_degrees, lean_degrees=0):
    view = swung(SIZE, twist_degrees, lean_degrees)
    return exposed(cv2.warpPerspective(pixels, view, SIZE, borderValue=(35, 38, 40)))


def check_recovery(trap, events, seed=0):
    """Show a card, let the events happen, and then show it clearly three times."""
    rng = np.random.default_rng(seed)
    first = trap.show(photo(CARD))
    for event in events:
        _happen(trap, event, rng)
    shown = [trap.show(photo(CARD)) for _ in range(3)]
    assert [one.quality for one in shown] == ["ok"] * 3
    assert len({one.card_id for one in shown}) == 1
    assert [total(one, "new") for one in shown] == [0] * 3
    assert total(shown[-1], "on_card") == len(CARD)
    if not COMMANDS.keys() & set(events):
        assert (shown[-1].card_id, shown[-1].card_total) == (first.card_id, first.card_total)
    later = [trap.show(photo([*CARD, LATECOMER])) for _ in range(3)]
    assert sum(total(one, "new") for one in later) == 1


def _happen(trap, event, rng):
    if event in COMMANDS:
        with suppress(ChangeError), trap.db.atomic():
            getattr(CardChanges(trap.db, trap.outbox), COMMANDS[event])()
    if event in COMMANDS or event == "restart":
        trap.restart()
    elif event in EFFECTS:
        trap.show(photo(CARD, getattr(weather, event), rng.integers(1000)))
    elif event == "swing":
        trap.show(swinging(photo(CARD), *rng.uniform(-1, 1, 2) * (30, 10)))
    elif event == "turned":
        trap.show(moved(photo(CARD), 10, 5, 180))
    else:
        trap.show(photo({"card": CARD, "other": OTHER, "bare": []}[event]))
