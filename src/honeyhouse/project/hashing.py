"""The hash by which a change of a node's code is noticed."""

import hashlib


def code_hash(*parts: object) -> str:
    """A digest of all that decides a node's rows. The ledger keeps it, so its recipe must not change."""
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:32]
