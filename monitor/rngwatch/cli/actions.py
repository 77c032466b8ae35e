"""`rngwatch reset` and `rngwatch retire`"""

from typing import Annotated

import typer

from rngwatch.cli.options import with_settings
from rngwatch.cli.output import show
from rngwatch.config.remote import RemoteSettings
from rngwatch.support.text import printable

StreamName = Annotated[str, typer.Argument(help="The stream's name.")]


@with_settings()
def reset(stream: StreamName, remote: RemoteSettings) -> None:
    """End a stream's alarms and judge it afresh, as after swapping the device."""
    _act("reset", stream, remote, "reset; its alarms have ended, and it is judged afresh")


@with_settings()
def retire(stream: StreamName, remote: RemoteSettings) -> None:
    """End a stream's alarms and stop watching it, once its device is gone."""
    _act("retire", stream, remote, "retired; if it sends again, it is watched as a new stream")


def _act(action: str, stream: str, remote: RemoteSettings, result: str) -> None:
    from rngwatch.outputs.web.client import Client

    answer = Client(remote).post(action, name=stream)
    if note := answer.get("note"):  # in a burn-in, on what becomes of the verdict
        result = f"{result.partition(';')[0]}; {note}"
    show(printable(f"{answer['name']}: {result}"))
