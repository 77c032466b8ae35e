"""`rngwatch simulate`: a faulty stream, to test a set-up with."""

from typing import Annotated

import typer

from rngwatch.cli.options import with_settings
from rngwatch.config.simulate import SimulationSettings
from rngwatch.support.errors import UserError


@with_settings()
def simulate(
    settings: SimulationSettings,
    fault: Annotated[
        str | None, typer.Argument(metavar="FAULT", help="A name from --list.")
    ] = None,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "--to",
            "-o",
            metavar="FILE|URL",
            help="A file, or a tcp, tls, udp, unix, mqtt or nats URL; - is standard output.",
        ),
    ] = "-",
    list_faults: Annotated[bool, typer.Option("--list", help="Describe the faults.")] = False,
) -> None:
    """Write or publish a faulty stream, to test a set-up with."""
    import asyncio

    from rngwatch.outputs.simulated import publish, write
    from rngwatch.simulation.catalogue import FAULTS, chunks

    if list_faults:
        for name, entry in FAULTS.items():
            print(f"{name:14}{entry.description}")
        return
    if not fault:
        raise UserError("name a fault; `rngwatch simulate --list` describes them")
    stream = chunks(fault, settings.length, settings.onset, settings.seed)
    if "://" in output:
        asyncio.run(publish(output, stream, settings.rate, settings.message_size))
    else:
        write(output, stream, settings.rate)
