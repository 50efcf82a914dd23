"""Commands about who may come in, and who has: token, audit."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from honeyhouse.cli.serving import jobs_of
from honeyhouse.cli.shared import FormatOption, OutputFormat, say, workspace_of
from honeyhouse.errors import UsageError, suggest
from honeyhouse.phrases import counted
from honeyhouse.scopes import Scope

commands = typer.Typer()
token = typer.Typer(no_args_is_help=True, help="Make, list and revoke bearer tokens.")
commands.add_typer(token, name="token")


@token.command()
def create(
    context: typer.Context,
    name: str,
    scope: Annotated[
        Scope,
        typer.Option(
            case_sensitive=False,
            help="Only dashboards; only templates; those and any SQL; all that and the editor;"
            " or writes to the recommender.",
        ),
    ] = Scope.SQL,
    role: Annotated[
        str | None, typer.Option("--role", metavar="ROLE", help="Let it read only what this role names.")
    ] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="WHEN", help="A length of time, such as 90d, or its last day.")
    ] = None,
) -> None:
    """Print a new token. Only its hash is kept."""
    from honeyhouse.roles import role_named
    from honeyhouse.state import audit
    from honeyhouse.state.tokens import Tokens

    workspace = workspace_of(context)
    described = f"the token {name}, with the scope {scope}"
    if role is not None:
        if scope is Scope.DOCUMENTS:
            raise UsageError("a token of the scope documents reads no table, so it takes no role")
        role = role_named(workspace.settings.roles, role).name
        described += f" and the role {role}"
    expires_at = None
    if expires is not None:
        expires_at = _expiry(expires, ZoneInfo(workspace.settings.timezone))
        described += f", until {expires_at:%Y-%m-%d %H:%M} UTC"
    print(Tokens(workspace.ledger.database).create(name, scope, role, expires_at))
    audit.record(workspace.ledger.database, audit.Action.GRANT, described)
    say(f"This is {described}. It cannot be shown again.")


def _expiry(when: str, zone: ZoneInfo) -> datetime:
    """The UTC time at which a length of time from now ends, or a local day does."""
    from honeyhouse.periods import parse_duration, parse_period, to_utc, utc_now

    end = None
    with suppress(ValueError, OverflowError):
        end = utc_now() + parse_duration(when)
    with suppress(UsageError):
        end = end or to_utc(parse_period(when).end, zone)
    if end is None or end <= utc_now():
        raise UsageError(f'--expires takes a length of time such as 90d, or a day to come, and not "{when}"')
    return end


@token.command("list")
def list_(context: typer.Context, format: FormatOption = OutputFormat.TABLE) -> None:
    """Show the tokens' names, scopes and roles. Times are in UTC."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.state.tokens import Tokens

    rows = (
        (each.name, each.scope, _whole_seconds(each.created_at), each.role, _whole_seconds(each.expires_at))
        for each in Tokens(workspace_of(context).ledger.database).all()
    )
    print_rows(("name", "scope", "created_at", "role", "expires_at"), rows, format)


@token.command()
def revoke(context: typer.Context, name: str) -> None:
    """End a token at once, and cancel its jobs."""
    from honeyhouse.state import audit
    from honeyhouse.state.tokens import Tokens

    database = workspace_of(context).ledger.database
    revoked = Tokens(database).revoke(name)
    audit.record(database, audit.Action.REVOKE, f"the token {name}")
    with jobs_of(context) as jobs:
        count = jobs.cancel_all_of(revoked.owner)
    cancelled = f", and cancelled {counted(count, 'job')}" if count else ""
    say(f"Revoked the token {name}{cancelled}.")


@commands.command("audit")
def audit_(
    context: typer.Context,
    who: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person or token.")] = None,
    action: Annotated[
        str | None, typer.Option(metavar="A", help="Such as read, export, edit or erase.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="D", help="The first day.")] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="So many of the latest.")] = 1000,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Show who read, exported, edited and erased what. Times are in UTC."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.periods import parse_period, to_utc
    from honeyhouse.state.audit import Action, Event, events

    if action and action.lower() not in tuple(Action):
        raise UsageError(f'there is no action "{action}"', remedy=suggest(action, Action))
    workspace = workspace_of(context)
    since = to_utc(parse_period(start).start, ZoneInfo(workspace.settings.timezone)) if start else None
    found = events(workspace.ledger.database, since, who, Action(action.lower()) if action else None, limit)
    print_rows(Event._fields, ((_whole_seconds(each.at), *each[1:]) for each in found), format)
    if len(found) == limit:
        say(f"These are the latest {limit:,}. There may be more: raise --limit.")


def _whole_seconds(time: datetime | None) -> datetime | None:
    return time.replace(microsecond=0) if time else None
