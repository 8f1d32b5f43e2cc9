"""Follow each insect through its arrival and its revisions, in whatever order they come."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import sqlalchemy as sa
from msgspec.structs import astuple

from trapline.messages.kinds import DEBRIS, Abstained, Catches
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

    def take(self, trap: str, message: Catches | Abstained, at: Position, day: str) -> None:
        card_id = message.card_id
        if isinstance(message, Abstained):
            catch = self._record(trap, message.catch_id, at)
            _rename(catch, card_id, at, (None, message.reason, message.taxon, "model"))
            catch.crop_seq = max(catch.crop_seq, at.seq if message.jpeg else 0)
            return
        for row in message.catches:
            catch = self._record(trap, row.catch_id, at)
            _rename(catch, card_id, at, (row.label, row.abstention, row.taxon, "model"))
            if catch.day is None or (day, card_id) < (catch.day, catch.card_id):
                catch.day, catch.card_id = day, card_id
        for row in message.revisions:
            was = None if row.already_there else row.old_label or ""
            name = (None, None) if row.dismissed else (row.label, row.abstention)
            catch = self._record(trap, row.catch_id, at, was)
            _rename(catch, card_id, at, (*name, row.taxon, row.by))

    def arrivals(self) -> Iterator[tuple[tuple[str, str, str], Catch]]:
        """Yield each new insect's day, trap and card, and the record that has its present name."""
        for (trap, _), by_store in self._by_id.items():
            if len(by_store) > 1:
                _link(by_store)
            for catch in by_store.values():
                if catch.day and catch.card_id:
                    named = by_store[catch.renamed_in] if catch.renamed_in else catch
                    yield (catch.day, trap, catch.card_id), named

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


def _rename(catch: Catch, card_id: str, at: Position, name: tuple[str | None, ...]) -> None:
    """Give a catch its label, abstention, taxon and namer, unless a later message has."""
    # One message may name a catch twice, and then the later row holds.
    if at.seq >= catch.named_seq:
        catch.label, catch.abstention, catch.taxon, catch.named_by = name
        catch.named_seq, catch.named_at = at.seq, at.time
        if catch.day is None:
            catch.card_id = card_id


def _catch_ids(message: Catches | Abstained) -> list[str]:
    if isinstance(message, Abstained):
        return [message.catch_id]
    return [one.catch_id for one in (*message.catches, *message.revisions)]


def _link(by_store: dict[str, Catch]) -> None:
    """Link records as one insect where a later store begins by revising the name it last had."""
    same: list[Catch] = []
    for store_id in sorted(by_store, key=lambda id_: (by_store[id_].named_at or 0, id_)):
        catch = by_store[store_id]
        if not same or catch.day or catch.was != _name_of(same[-1]):
            same = []
        for earlier in same:
            earlier.renamed_in = store_id
        catch.renamed_in = None
        same.append(catch)


def _name_of(catch: Catch) -> str:
    return catch.label or ("" if catch.abstention else DEBRIS)
