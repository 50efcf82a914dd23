"""Telling what is odd about files that were loaded all the same."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from honeyhouse.ingest.load import Delivery

log = logging.getLogger(__name__)


def warn_once(deliveries: Iterable[Delivery]) -> None:
    """Log each of a load's warnings once, however many of its files have it."""
    paths: dict[str, list[str]] = {}
    for delivery in deliveries:
        if not delivery.error:
            for warning in delivery.warnings:
                paths.setdefault(warning, []).append(delivery.path)
    for warning, (first, *others) in paths.items():
        more = f" and {len(others):,} more" if others else ""
        log.warning("%s%s: %s.", first, more, warning)
