"""The command that serves recommendations."""

from __future__ import annotations

from contextlib import suppress
from typing import Annotated

import typer

from honeyhouse.cli.shared import Invocation, say
from honeyhouse.errors import HoneyhouseError, install
from honeyhouse.phrases import counted

commands = typer.Typer()


@commands.command()
def recommend(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65534, help="The port for HTTP.")] = 8070,
    thrift_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The port for Thrift. By default, the next one.")
    ] = None,
    origin: Annotated[str, typer.Option(help="This recommender's name, where there are several.")] = "",
    check: Annotated[bool, typer.Option("--check", help="Only validate the algorithms and plugins.")] = False,
) -> None:
    """Serve recommendations over HTTP and Thrift, from the newest published profiles."""
    try:
        from honeyhouse.recommend import algorithms, service
    except ModuleNotFoundError as error:
        raise HoneyhouseError(
            f"the recommender needs the package {error.name}",
            remedy=install("recommend"),
        ) from None

    invocation: Invocation = context.obj
    if check:
        say(f"No errors in {counted(len(algorithms.read_algorithms(invocation.root).by_name), 'algorithm')}.")
        return
    with suppress(KeyboardInterrupt):
        service.recommend(invocation.root, invocation.target, host, port, thrift_port or port + 1, origin)
