"""Kept photos and past alerts for the simulated year of `pages.py`."""

import os
import time
from dataclasses import replace

from trapline.history.files import FOLDER, kept_names, read_kept
from trapline.store.cards import all_cards
from trapline.store.frames import frames_of
from trapline.store.history import frame_to_keep
from trapline.store.past_alerts import Raising, open_alert, sql_of

ALERTS = 1000


def add_photos(state, db):
    """Keep all photos of the last old card and every 25th of the others, as a full cap would."""
    (first,) = kept_names(state)
    photo, (*old, counted) = read_kept(state, first), all_cards(db)
    (state / FOLDER / first).unlink()
    for card in (*old, counted):
        ids = [one.replace(counted.id, card.id) for one in photo.places.ids]
        places = replace(photo.places, card_id=card.id, ids=ids)
        frames = frames_of(db, card.id)[:: -1 if card is old[-1] else -25]
        original, *links = (state / FOLDER / frame_to_keep(db, one.id).name for one in frames)
        original.write_bytes(replace(photo, places=places).packed())
        for link in links:
            os.link(original, link)
    return len(kept_names(state))


def add_alerts(db):
    for number in range(-ALERTS, 0):
        raised = time.time() + number * 8 * 3600
        alert = Raising("", "camera_blind", "the picture is dark", raised, cleared=raised + 3600)
        open_alert(sql_of(db), alert, ALERTS)
