"""`sqoop job`: an import or an export that one command saves under a name, and others run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from honeyhouse.adopt.steps import Gap, OtherCall, Run, SqoopCall, Step


def follow_saved_jobs(runs: Sequence[Run]) -> None:
    """Put in the place of each `sqoop job --exec` the call that it runs, whichever script has saved that."""
    calls = (step for run in runs for step in run.steps if isinstance(step, SqoopCall))
    saved = {call.options["--create"]: call for call in calls if "--create" in call.options}
    for run in runs:
        run.steps = [_followed(step, saved) for step in run.steps]


def _followed(step: Step, saved: Mapping[str, SqoopCall]) -> Step:
    if not (isinstance(step, SqoopCall) and step.tool == "job"):
        return step
    name = step.options.get("--exec")
    if name is None:
        return OtherCall(place=step.place, program="sqoop job", may_change_rows=False)
    if name not in saved:
        cause = f"no script creates the Sqoop job {name}. Add its `sqoop job --create`, and adopt again."
        return Gap(place=step.place, cause=cause)
    # Options that are given as it is run replace the saved ones.
    return replace(step, tool=saved[name].tool, options={**saved[name].options, **step.options})
