"""`rngwatch demo`"""

import logging
from typing import Annotated

import typer

from monitor.daemon.settings import DEFAULT_LISTEN

RATE = 400_000
DEVICES = {
    # name: (fault, seconds until it sets in)
    "healthy-1": ("fair", 0),
    "healthy-2": ("fair", 0),
    "goes-biased": ("bias-5e-2", 3),
    "starts-echoing": ("lag7-1e-2", 5),
    "loses-a-lane": ("lane32", 8),
    "replays-a-buffer": ("replay-4k", 11),
    "gets-stuck": ("stuck", 14),
}
SECONDS_UNTIL_UNPLUGGED = 6


def demo(
    listen: Annotated[
        str, typer.Option(help="HOST:PORT for the metrics and the page.")
    ] = DEFAULT_LISTEN,
) -> None:
    """Watch simulated devices, some of which fail after a few seconds."""
    from monitor.config.load import load_config
    from monitor.daemon.serving import run_daemon

    urls = [
        f"simulate://{fault}?name={name}&rate={RATE}&onset={seconds * RATE}"
        for name, (fault, seconds) in DEVICES.items()
    ]
    urls.append(
        f"simulate://fair?name=gets-unplugged&rate={RATE}&length={SECONDS_UNTIL_UNPLUGGED * RATE}"
    )
    logging.getLogger(__name__).info(
        "%d simulated devices; watch most of them fail, then stop with Ctrl-C", len(urls)
    )
    options = {"listen": listen, "silence_timeout": 5.0, "format": "binary"}
    run_daemon(lambda: load_config(None, urls, options))
