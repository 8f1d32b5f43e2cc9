"""Ask traps for the messages that are missing from their `seq`."""

import logging
import random
import re
import uuid
from datetime import timedelta

import sqlalchemy as sa

from trapline import clock
from trapline.messages.command import Command
from trapline.messages.envelope import topic_of
from trapline.messages.kinds import CommandResult
from trapline_fleet.records import Trap
from trapline_fleet.sequence import Gap
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.queries import messages_at, traps_to_ask
from trapline_fleet.storage.traps import changing

log = logging.getLogger(__name__)

# A gap may be only a message that another collector has yet to commit.
GRACE_S = 2.0
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 5.0, 6 * 3600.0
# Of one trap at once, and of all in one round: what a broker cannot queue, it drops.
_MESSAGES_AN_ASK, _MESSAGES_A_ROUND = 900, 10_000
_TRAPS_A_ROUND = 200
_RENAMED_AFTER_ASKS = 3
_OWN_ID = re.compile(r"resend (\d{1,16})-(\d{1,16}) of (.+) [0-9a-f]{12}")
_STORE_CHARS = 36


def when_to_ask(trap: Trap, planned: float | None, earlier_asks: int, now: float) -> float | None:
    """Return when to ask a trap for missing messages: soon, if it is back or has filled a gap."""
    store = trap.store
    is_whole = len(store.held) == 1 and store.held[0].first == 1
    if (is_whole and store.delivered <= store.held[0].last) or not store.wanted():
        trap.asks = 0
        return None
    return now + GRACE_S if planned is None or trap.asks < earlier_asks else planned


def note_answer(trap: Trap, answer: CommandResult) -> None:
    """Stop asking for what the trap no longer has."""
    asked = _OWN_ID.fullmatch(answer.command_id or "")
    if asked and answer.resent == 0 and asked[3] == (trap.store_id or "")[:_STORE_CHARS]:
        trap.store.write_off(int(asked[1]), int(asked[2]))
        trap.asks = 0


def hurry_requests(database: Database, now: float) -> None:
    """Cut short the pause of every trap that has messages missing."""
    with database.reading() as connection:
        trap_ids = traps_to_ask(connection, now + _LONGEST_PAUSE_S)
    with changing(database, trap_ids) as (_, traps, ask_after):
        for trap_id, trap in traps.items():
            trap.asks, ask_after[trap_id] = 0, now + GRACE_S


def due_requests(database: Database, now: float) -> list[tuple[str, str]]:
    """Return each due request's topic and payload, and note it so that no other collector asks."""
    with database.reading() as connection:
        trap_ids = traps_to_ask(connection, now, _TRAPS_A_ROUND)
    if not trap_ids:
        return []
    requests, room = [], _MESSAGES_A_ROUND
    with changing(database, trap_ids) as (connection, traps, ask_after):
        for trap_id, trap in traps.items():
            if room <= 0 or (ask_after[trap_id] or now + 1) > now:
                continue
            if trap.asks >= _RENAMED_AFTER_ASKS:
                _write_off_earlier_name(connection, trap_id, trap)
            wanted = trap.store.wanted()
            pause = min(_FIRST_PAUSE_S * 2 ** min(trap.asks, 20), _LONGEST_PAUSE_S)
            ask_after[trap_id] = now + pause if wanted else None
            trap.asks += 1
            if wanted:
                first, last = _newest_span(wanted)
                room -= last - first + 1
                requests.append((topic_of(trap_id, "command"), _command(trap, first, last)))
                log.info("asking %s to resend %d to %d", trap_id, first, last)
    return requests


def _newest_span(wanted: list[Gap]) -> tuple[int, int]:
    """Return one range that covers the newest gaps. Messages that it repeats are dropped."""
    last = wanted[-1].last
    lowest = last - _MESSAGES_AN_ASK + 1
    first = max(lowest, next(gap.first for gap in wanted if gap.last >= lowest))
    # A broker deals to its collectors in turn, so the same request again could put the same
    # messages in the queue of one that is down.
    return max(1, first - random.randrange(4)), last


def _command(trap: Trap, first: int, last: int) -> str:
    # The answer repeats only the ID, and may reach another collector.
    store = (trap.store_id or "")[:_STORE_CHARS]
    return Command(
        id=f"resend {first}-{last} of {store} {uuid.uuid4().hex[:12]}",
        action="resend",
        # Long, since the trap's clock may be ahead, and a late resend does no harm.
        expires=clock.now() + timedelta(days=2),
        from_seq=first,
        to_seq=last,
    ).model_dump_json()


def _write_off_earlier_name(connection: sa.Connection, trap_id: str, trap: Trap) -> None:
    """Stop asking for a gap that a renamed or cloned trap has resent under its earlier name."""
    for gap in trap.store.wanted()[-1:]:
        if any(row.trap != trap_id for row in messages_at(connection, trap.store_id, gap.last)):
            trap.store.write_off(gap.first, gap.last)
