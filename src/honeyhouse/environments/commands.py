"""What each command does in an environment."""

from __future__ import annotations

from honeyhouse.errors import UsageError

# These make the environment, if it is new.
BUILDING = frozenset(["run", "diff"])
# These read an environment that has been run.
READING = frozenset(["query", "export", "status", "history", "metrics", "report", "serve", "worker", "job"])
# These concern the project's files or the target, whichever environment is named.
INDIFFERENT = frozenset(
    [
        "init",
        "adopt",
        "infer",
        "parse",
        "check",
        "test",
        "lineage",
        "ddl",
        "plan",
        "env",
        "doctor",
        "token",
        "audit",
    ]
)
_SHARED_FILES = "it has no raw files of its own, and reads the target's"
_REASONS = {
    "load": _SHARED_FILES,
    "unload": _SHARED_FILES,
    "collect": _SHARED_FILES,
    "expire": "retention is the target's, and an environment follows it",
    "drop": "only the target keeps history, and `honeyhouse env drop` removes a whole environment",
    "erase": "a person must go from the target and from all its environments at once",
    "notify": "it must send nothing that the target's users would see",
}


def refuse_in_environment(command: str, environment: str | None) -> None:
    """Raise if a command, which is none of those above, is given an environment."""
    if environment is not None:
        reason = _REASONS.get(command, "it would change what the target's users see")
        raise UsageError(
            f"{command} does not work in an environment, as {reason}",
            remedy="Leave out --env, and unset HONEYHOUSE_ENV.",
        )
