"""Undo a person's change in Review, also if others have followed. Call inside a transaction."""

from sqlite_utils import Database

from trapline.errors import ChangeError
from trapline.ledger.additions import remove_catch
from trapline.ledger.corrections import Corrections
from trapline.ledger.species import SpeciesChanges
from trapline.ledger.taught_changes import unmerge_taught
from trapline.store.bundled import labellings, restore_uploaded
from trapline.store.edits import Changes, drop_edit, find_edit, later_changes, put_changes
from trapline.store.examples import begin_epoch
from trapline.store.outbox import Outbox
from trapline.store.species import forget_unused_species, put_species, species_rows
from trapline.store.verdicts import Verdict, verdicts_of

_OVERTAKEN = (
    "nothing was undone, because all of it has been changed again since. "
    "Undo the later change first, under Changes"
)


def undo_edit(db: Database, outbox: Outbox, edit_id: int) -> str:
    """Put back what an edit replaced, except where a later change stands.

    If that leaves nothing to put back, the undo is refused and the edit stays on the list.
    """
    if (found := find_edit(db, edit_id)) is None:
        raise ChangeError("that change has been undone already, or is too old")
    (summary, changes), later, kept = found, later_changes(db, edit_id), 0
    if changes.renamed and not changes.is_merge:
        _rename_back(db, outbox, changes, later)
    else:
        for one in later.values():
            if one.renamed and not one.is_merge:
                changes = _through_renaming(changes, *one.renamed)
        kept = _put_back(db, outbox, changes)
    drop_edit(db, edit_id)
    return f"Undone: {summary}" + (f" {kept} changed since, and stay so." if kept else "")


def _through_renaming(changes: Changes, old: str, new: str) -> Changes:
    """Reword an edit for a later renaming, unless it had ended the species of that name."""
    has_ended = old in changes.species and changes.species[old][1] is None
    return changes if has_ended else changes.relabelled(old, new)


def _rename_back(db: Database, outbox: Outbox, changes: Changes, later: dict[int, Changes]) -> None:
    """Rename the whole species, and reword the later edits so that they can still be undone."""
    assert changes.renamed
    first, last = changes.renamed
    if any(one.renamed and one.renamed[0] == last for one in later.values()):
        raise ChangeError(_OVERTAKEN)
    corrections, verdicts = Corrections(db, outbox), _earlier_verdicts(db, changes)
    SpeciesChanges(db, outbox, corrections).rename_back(last, first)
    corrections.apply(verdicts)
    for edit_id, one in later.items():
        put_changes(db, edit_id, one.relabelled(last, first))


def _put_back(db: Database, outbox: Outbox, changes: Changes) -> int:
    """Restore all that is still as an edit left it, and return how much is not."""
    corrections, species = Corrections(db, outbox), species_rows(db)
    verdicts, uploaded = _earlier_verdicts(db, changes), labellings(db, is_uploaded=True)
    examples = {
        digest: old
        for digest, (old, new) in changes.examples.items()
        if uploaded.get(digest) == new
    }
    kept = len(changes.verdicts) - len(verdicts) + len(changes.examples) - len(examples)
    if changes.added in verdicts:
        remove_catch(db, corrections, changes.added)
    if changes.renamed and changes.renamed[0] not in species:
        unmerge_taught(db, outbox, *changes.renamed)
    if examples:
        restore_uploaded(db, examples)
        begin_epoch(db)
    corrections.apply(verdicts)
    for label, (old, new) in changes.species.items():
        if old and species.get(label) in (None, new):
            put_species(db, label, old)
        if old and old != new and species.get(label) != new:
            kept += 1
    forget_unused_species(db)
    has_restored = verdicts or examples or species_rows(db) != species
    if (kept or changes.is_merge) and not has_restored:
        raise ChangeError(_OVERTAKEN)
    return kept


def _earlier_verdicts(db: Database, changes: Changes) -> dict[str, Verdict]:
    """Return what an edit replaced on each catch that has not been changed since."""
    present = verdicts_of(db, changes.verdicts)
    return {
        catch_id: old
        for catch_id, (old, new) in changes.verdicts.items()
        if catch_id in present and present[catch_id].says_the_same(new)
    }
