"""Change the names of stored catches for a person, and tell subscribers."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from sqlite_utils import Database

from trapline import clock
from trapline.ledger.announce import ROWS_A_MESSAGE, catch_fields, timing
from trapline.messages.kinds import CardTotals, Catches, Revised
from trapline.store.catches import Row, card_totals
from trapline.store.corrections import rename_catch
from trapline.store.outbox import Outbox
from trapline.store.tracked import load_card
from trapline.store.verdicts import OTHER
from trapline.vision.results import DEBRIS, Name


def revise(db: Database, outbox: Outbox, changes: Iterable[tuple[Row, str | None]]) -> None:
    """Give each catch a person's name, or for None the trap's own answer again."""
    by_card = defaultdict(list)
    for row, given in changes:
        by_card[row["card_id"]].append((row, given))
    for card_id, on_card in by_card.items():
        card = load_card(db, card_id)
        assert card
        boxes, index_of = card.photo_boxes(), {id_: n for n, id_ in enumerate(card.ids)}
        for start in range(0, len(on_card), ROWS_A_MESSAGE):
            revisions = []
            for row, given in on_card[start:][:ROWS_A_MESSAGE]:
                index, dismissed = index_of[row["id"]], given == DEBRIS
                card.names[index] = _name_of(row, given)
                rename_catch(db, row["id"], card.names[index], dismissed)
                fields = catch_fields(card, index, boxes) | timing(db, row["id"])
                revisions.append(_revised(row, dismissed, fields))
            total = CardTotals(**vars(card_totals(db, card_id)))
            outbox.add(Catches(card_id=card_id, revisions=revisions, card_total=total), clock.now())


def _name_of(row: Row, given: str | None) -> Name:
    scores = row["confidence"], row["energy"]
    if given is None:
        return Name(row["model_label"], *scores, row["model_abstention"], row["model_taxon"])
    if given == OTHER:
        return Name(None, *scores, "unfamiliar", None)
    return Name(given, *scores, None, None)


def _revised(old: Row, dismissed: bool, fields: dict[str, Any]) -> Revised:
    return Revised(
        by="person",
        dismissed=dismissed,
        **{f"old_{key}": old[key] for key in ("label", "abstention", "dismissed")},
        **{key: old[key] for key in ("model_label", "model_abstention")},
        **fields,
    )
