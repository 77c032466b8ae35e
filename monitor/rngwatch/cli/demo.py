"""`rngwatch demo`"""

import logging
from dataclasses import replace
from typing import Annotated

import typer

from rngwatch.config.daemon import DEFAULT_LISTEN

RATE = 320_000
DEVICES = {
    # name: (fault, seconds until it sets in)
    "healthy-1": ("fair", 0),
    "healthy-2": ("fair", 0),
    "goes-biased": ("bias-5e-2", 3),
    "starts-echoing": ("lag7-1e-2", 4),
    "loses-a-lane": ("lane32", 6),
    "replays-a-buffer": ("replay-4k", 8),
    "gets-stuck": ("stuck", 10),
    "falls-back-to-rand": ("c-rand", 5),
    "picks-up-a-tone": ("regulator", 7),
    "faintly-biased": ("bias-1e-3", 0),  # its evidence climbs for about a minute
    "raw-noise": ("lag1-5e-2", 0),
    "wrong-format": ("fair", 0),
}
SETTINGS: dict[str, dict[str, object]] = {
    "raw-noise": {"learn": 90 * RATE},
    "wrong-format": {"format": "hex"},
}
SECONDS_UNTIL_UNPLUGGED = 3


def demo(
    listen: Annotated[
        str, typer.Option(help="HOST:PORT for the metrics and the page.")
    ] = DEFAULT_LISTEN,
) -> None:
    """Watch simulated devices on the live page. Most of them fail after a few seconds."""
    from rngwatch.cli.config_file import load_config
    from rngwatch.cli.serving import run_daemon

    urls = [
        f"simulate://{fault}?name={name}&rate={RATE}&onset={seconds * RATE}"
        for name, (fault, seconds) in DEVICES.items()
    ]
    urls.append(
        f"simulate://fair?name=gets-unplugged&rate={RATE}&length={SECONDS_UNTIL_UNPLUGGED * RATE}"
    )
    logging.getLogger(__name__).info(
        "%d simulated devices; open the page to watch most of them fail, and stop with Ctrl-C",
        len(urls),
    )
    options = {"listen": listen, "silence_timeout": 3.0, "format": "binary"}
    run_daemon(lambda: replace(load_config(None, urls, options), streams=SETTINGS))
