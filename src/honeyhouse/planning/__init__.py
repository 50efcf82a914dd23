"""Deciding which steps a run takes, and why. Nothing here writes. Begin with `plan.py`."""
