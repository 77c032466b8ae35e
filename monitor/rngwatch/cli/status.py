"""`rngwatch status`"""

import json
from typing import Annotated, Any

import typer

from rngwatch.cli.options import JsonFlag, with_settings
from rngwatch.cli.statuses import STATUS_OF, worst_status
from rngwatch.config.remote import RemoteSettings


@with_settings()
def status(
    remote: RemoteSettings,
    stream: Annotated[str | None, typer.Argument(help="Show this stream alone, in detail.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what a running daemon sees, worst first.

    Exits with 0 if all is healthy, 1 if an alarm is active, 2 if no daemon answers, and 3 if
    there is no alarm but a stream is not being checked, or the daemon has trouble of its own.
    """
    from rngwatch.cli.status_text import detail_lines, overview_lines
    from rngwatch.outputs.web.client import Client

    client = Client(remote)
    if stream is None:
        document, lines = client.get("status"), overview_lines
        exit_status = _fleet_status(document)
    else:
        document, lines = client.get("stream", name=stream), detail_lines
        exit_status = _stream_status(document)
    typer.echo(json.dumps(document) if as_json else "\n".join(lines(document)))
    raise typer.Exit(exit_status)


def _stream_status(stream: dict[str, Any]) -> int:
    if stream["alarms"] or stream["state"] == "alarm":
        return STATUS_OF["fail"]
    return STATUS_OF["pass" if stream["state"] == "healthy" else "inconclusive"]


def _fleet_status(fleet: dict[str, Any]) -> int:
    # Refusals are counted for good, so they say nothing of the present.
    troubled = any(notice["kind"] != "refused" for notice in fleet["notices"])
    watching = fleet["ready"] and fleet["streams"] and not troubled
    own = STATUS_OF["pass" if watching else "inconclusive"]
    return worst_status([own, *map(_stream_status, fleet["streams"])])
