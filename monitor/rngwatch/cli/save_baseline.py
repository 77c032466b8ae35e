"""`rngwatch save-baseline`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from rngwatch.cli.actions import StreamName
from rngwatch.cli.options import with_settings
from rngwatch.cli.output import show
from rngwatch.config.remote import RemoteSettings
from rngwatch.support.errors import UserError
from rngwatch.support.text import printable


@with_settings()
def save_baseline(
    stream: StreamName,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="BASELINE", help="The file to write.")
    ],
    remote: RemoteSettings,
) -> None:
    """Save the baseline that a running daemon has learned from a stream, for --baseline."""
    from rngwatch.analysis.models.baseline.file import digest, from_text, save
    from rngwatch.outputs.web.client import Client

    text = json.dumps(Client(remote).get("baseline", name=stream))
    try:
        baseline = from_text(text)
    except UserError as error:
        raise UserError(f"the daemon's answer {error}") from None
    save(baseline, output)
    show(printable(f"{output}: baseline {digest(baseline)}, from {baseline.bits:,} bits"))
