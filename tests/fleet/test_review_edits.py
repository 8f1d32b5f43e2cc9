import random

from support.reviewer import act_at_random
from support.scenes import photo, scatter
from support.stored import store, stored_totals
from trapline_fleet.intake.reading import Delivery


def test_the_fleet_follows_every_change_and_undo(trap, database):
    trap.show(photo(scatter(12)[:4]))
    trap.show(photo(scatter(12)))
    rng, sent = random.Random(2), 0
    for _ in range(6):
        for _ in range(12):
            act_at_random(trap.db, trap.outbox, rng)
        rows = list(trap.outbox.everything())
        store(database, [Delivery(row.topic, row.payload.encode()) for row in rows[sent:]])
        sent, (days, cards), (card,) = len(rows), stored_totals(database)["test"], trap.cards()
        assert cards == {card.card_id: {"counts": card.counts, "abstentions": card.abstentions}}
        (day,) = card.days
        caught = {**day.counts, None: day.abstentions}
        assert days == {day.date: {label: n for label, n in caught.items() if n}}
