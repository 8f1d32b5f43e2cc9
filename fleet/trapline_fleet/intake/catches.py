"""Follow each insect through its arrival and its revisions, in whatever order they come."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import tzinfo

import sqlalchemy as sa
from msgspec.structs import astuple

from trapline import clock
from trapline.messages.kinds import Abstained, Catches, Timed
from trapline.reports.days import day_of
from trapline.vision.results import DEBRIS
from trapline_fleet.records import Catch, Position
from trapline_fleet.storage.tables import CATCHES


class CatchBook:
    """The catches that some messages speak of.

    A store that is restored from a copy gives the IDs that it has forgotten to other insects, and
    may also rename those that it remembers. So there is a record for each store that uses an ID.
    """

    def __init__(
        self, connection: sa.Connection, messages: Iterable[tuple[str, Catches | Abstained]]
    ) -> None:
        """Load the catches that the messages mention. Each message comes with its trap's ID."""
        self._connection = connection
        self._by_id: defaultdict[tuple[str, str], dict[str, Catch]] = defaultdict(dict)
        keys = {(trap, id_) for trap, message in messages for id_ in _catch_ids(message)}
        for trap, catch_id, store_id, *columns in CATCHES.get(connection, keys):
            self._by_id[trap, catch_id][store_id] = Catch(*columns)

    def take(
        self, trap: str, message: Catches | Abstained, at: Position, day: str, zone: tzinfo
    ) -> None:
        """Take in a message, which is of that day in the trap's zone."""
        card_id = message.card_id
        if isinstance(message, Abstained):
            catch = self._record(trap, message.catch_id, at)
            name: tuple[str | None, ...] = None, message.reason, message.taxon, "model"
            _restate(catch, at, name, card_id, _day_of(message, zone))
            catch.crop_seq = max(catch.crop_seq, at.seq if message.jpeg else 0)
            return
        for row in message.catches:
            catch = self._record(trap, row.catch_id, at)
            name = row.label, row.abstention, row.taxon, row.by
            _restate(catch, at, name, card_id, _day_of(row, zone))
            if catch.day is None:
                # Release 0.4.0 dates an insect only by the message of its arrival.
                catch.day, catch.card_id = day, card_id
        for row in message.revisions:
            was = None if row.already_there else row.old_label or ""
            catch = self._record(trap, row.catch_id, at, was)
            outcome = (None, None) if row.dismissed else (row.label, row.abstention)
            _restate(catch, at, (*outcome, row.taxon, row.by), card_id, _day_of(row, zone))

    def arrivals(self) -> Iterator[tuple[tuple[str, str, str], Catch]]:
        """Yield each new insect's day, trap and card, and the record that has its present name."""
        for (trap, _), by_store in self._by_id.items():
            for records in _link(by_store):
                placed = next((one for one in reversed(records) if one.day is not None), None)
                if placed and placed.day and placed.card_id:
                    yield (placed.day, trap, placed.card_id), records[-1]

    def save(self) -> None:
        """Store the records. Call `arrivals` first, which links those of different stores."""
        rows = (
            (*key, store_id, *astuple(catch))
            for key, by_store in self._by_id.items()
            for store_id, catch in by_store.items()
        )
        CATCHES.put(self._connection, rows)

    def _record(self, trap: str, catch_id: str, at: Position, was: str | None = None) -> Catch:
        """Return a store's record of a catch, and note if this is the first message about it."""
        by_store = self._by_id[trap, catch_id]
        catch = by_store.get(at.store_id) or by_store.setdefault(at.store_id, Catch())
        if not 0 < catch.first_seq <= at.seq:
            catch.first_seq, catch.was = at.seq, was
        return catch


def _day_of(row: Timed, zone: tzinfo) -> str | None:
    """Return an insect's day, which is empty if it has none, or None if the row does not say."""
    if row.caught is None or row.caught_trusted is None:
        return None
    is_trusted = row.caught_trusted and clock.is_plausible(row.caught)
    return "" if row.already_there else day_of(row.caught, is_trusted, zone)


def _restate(
    catch: Catch, at: Position, name: tuple[str | None, ...], card_id: str, day: str | None
) -> None:
    """Set a catch's label, abstention, taxon and namer, card and day, unless newer ones hold."""
    # One message may name a catch twice, and then the later row holds.
    if at.seq >= catch.named_seq:
        catch.label, catch.abstention, catch.taxon, catch.named_by = name
        catch.named_seq, catch.named_at = at.seq, at.time
        if day is not None or catch.day is None:
            catch.card_id, catch.day = card_id, day


def _catch_ids(message: Catches | Abstained) -> list[str]:
    if isinstance(message, Abstained):
        return [message.catch_id]
    return [one.catch_id for one in (*message.catches, *message.revisions)]


def _link(by_store: dict[str, Catch]) -> list[list[Catch]]:
    """Group records as one insect where a later store begins by revising the name it last had."""
    insects: list[list[Catch]] = []
    for store_id in sorted(by_store, key=lambda id_: (by_store[id_].named_at or 0, id_)):
        catch = by_store[store_id]
        if not insects or catch.was != _name_of(insects[-1][-1]):
            insects.append([])
        for earlier in insects[-1]:
            earlier.renamed_in = store_id
        catch.renamed_in = None
        insects[-1].append(catch)
    return insects


def _name_of(catch: Catch) -> str:
    return catch.label or ("" if catch.abstention else DEBRIS)
