"""Data in the storage that the ledger does not know, as after the loss of the database.

A killed load leaves such a file too, which is only litter. The two are told apart by a note that the
ledger takes before its first write: whether the storage already had data then.
"""

from __future__ import annotations

from honeyhouse.ingest.store import RawStore
from honeyhouse.state.ledger import Ledger

# The table that `honeyhouse doctor` makes and drops. A cluster keeps dropped files for a while.
TRIAL_TABLE = "hh_doctor"


def unknown_data(store: RawStore, ledger: Ledger) -> list[str]:
    """The storage's folders that have raw files, or are tables, of which the ledger has no record."""
    found = []
    for source in store.folders_with_files("raw"):
        if store.kept(source) - {file.stored_as for file in ledger.files.of(source).values()}:
            found.append(f"raw/{source}")
    known = {*ledger.table_names(), TRIAL_TABLE}
    return found + [f"tables/{name}" for name in store.folders_with_files("tables") if name not in known]


def note_if_accounted_for(store: RawStore, ledger: Ledger) -> bool:
    """Whether no unknown data is left. If so, the storage is this ledger's own from now on."""
    if unknown_data(store, ledger):
        return False
    ledger.note_storage(had_data=False)
    return True
