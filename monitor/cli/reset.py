"""`rngwatch reset`"""

from typing import Annotated

import typer

from monitor.cli.options import with_settings
from monitor.text import printable
from monitor.web.remote import RemoteSettings


@with_settings()
def reset(
    stream: Annotated[str, typer.Argument(help="The stream's name.")], remote: RemoteSettings
) -> None:
    """End a stream's alarms and judge it afresh, as after swapping the device."""
    from monitor.web.client import Client

    name = Client(remote).post("reset", name=stream)["name"]
    print(f"{printable(name)}: reset; its alarms have ended, and it is judged afresh")
