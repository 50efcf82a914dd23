"""Environments, in which a change is tried beside the target. `state/overlay.py` tells how one is kept."""
