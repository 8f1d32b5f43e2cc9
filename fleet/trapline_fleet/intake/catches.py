"""Follow each insect through its arrival and its revisions, in whatever order they come."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import sqlalchemy as sa
from msgspec.structs import astuple

from trapline.mqtt.messages import DEBRIS
from trapline_fleet.intake import reading
from trapline_fleet.intake.reading import Abstained, Catches
from trapline_fleet.records import Catch, Position
from trapline_fleet.storage.tables import CATCHES


class CatchBook:
    """The catches that some messages speak of.

    A store that is restored from a copy gives the IDs that it has forgotten to other insects, and
    may also rename those that it remembers. So there is a record for each store that uses an ID.
    """

    def __init__(self, connection: sa.Connection, messages: Iterable[Catches | Abstained]) -> None:
        self._connection = connection
        self._by_id: defaultdict[tuple[str, str], dict[str, Catch]] = defaultdict(dict)
        keys = {(message.trap, id_) for message in messages for id_ in _catch_ids(message)}
        for trap, catch_id, store_id, *columns in CATCHES.get(connection, keys):
            self._by_id[trap, catch_id][store_id] = Catch(*columns)

    def take(self, message: Catches | Abstained, at: Position, day: str) -> None:
        if isinstance(message, Abstained):
            name = reading.Catch(message.catch_id, None, message.reason, message.taxon)
            catch = self._name(message, name, at)
            catch.crop_seq = max(catch.crop_seq, at.seq if message.jpeg else 0)
            return
        for row in message.catches:
            catch = self._name(message, row, at)
            if catch.day is None or (day, message.card_id) < (catch.day, catch.card_id):
                catch.day, catch.card_id = day, message.card_id
        for row in message.revisions:
            self._name(message, row, at, None if row.already_there else row.old_label or "")

    def arrivals(self) -> Iterator[tuple[tuple[str, str, str], Catch]]:
        """For each new insect: its day, trap and card, and the record with its present name."""
        for (trap, _), by_store in self._by_id.items():
            if len(by_store) > 1:
                _link(by_store)
            for catch in by_store.values():
                if catch.day and catch.card_id:
                    named = by_store[catch.renamed_in] if catch.renamed_in else catch
                    yield (catch.day, trap, catch.card_id), named

    def save(self) -> None:
        """After `arrivals`."""
        rows = (
            (*key, store_id, *astuple(catch))
            for key, by_store in self._by_id.items()
            for store_id, catch in by_store.items()
        )
        CATCHES.put(self._connection, rows)

    def _name(
        self,
        message: Catches | Abstained,
        name: reading.Catch,
        at: Position,
        was: str | None = None,
    ) -> Catch:
        by_store = self._by_id[message.trap, name.catch_id]
        catch = by_store.get(at.store_id) or by_store.setdefault(at.store_id, Catch())
        if not 0 < catch.first_seq <= at.seq:
            catch.first_seq, catch.was = at.seq, was
        # One message may name a catch twice, and then the later row holds.
        if at.seq >= catch.named_seq:
            catch.label = None if name.dismissed else name.label
            catch.abstention = None if name.dismissed else name.abstention
            catch.taxon, catch.named_by = name.taxon, name.by
            catch.named_seq, catch.named_at = at.seq, at.time
            if catch.day is None:
                catch.card_id = message.card_id
        return catch


def _catch_ids(message: Catches | Abstained) -> list[str]:
    if isinstance(message, Abstained):
        return [message.catch_id]
    return [one.catch_id for one in (*message.catches, *message.revisions)]


def _link(by_store: dict[str, Catch]) -> None:
    """It is the same insect if a later store begins by revising the name that it last had."""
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
