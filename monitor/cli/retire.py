"""`rngwatch retire`"""

from typing import Annotated

import typer

from monitor.cli.options import with_settings
from monitor.text import printable
from monitor.web.remote import RemoteSettings


@with_settings()
def retire(
    stream: Annotated[str, typer.Argument(help="The stream's name.")], remote: RemoteSettings
) -> None:
    """End a stream's alarms and stop watching it, once its device is gone."""
    from monitor.web.client import Client

    name = Client(remote).post("retire", name=stream)["name"]
    print(f"{printable(name)}: retired; if it sends again, it is watched as a new stream")
