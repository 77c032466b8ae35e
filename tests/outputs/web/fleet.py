"""Daemons with something to show."""

import asyncio
import socket
from contextlib import asynccontextmanager
from dataclasses import replace

import numpy as np

from rngwatch.batch.burnin.checkpoint import Checkpoint
from rngwatch.batch.burnin.display import Display
from rngwatch.batch.burnin.run import Run
from rngwatch.batch.burnin.tray import Tray
from rngwatch.daemon.config import SourceEntry
from rngwatch.outputs.web.access import Access
from rngwatch.outputs.web.server import listening
from rngwatch.simulation.catalogue import stream
from tests.batch.burnin.bench import setup_for
from tests.running import PATIENCE, ByHand, daemon_running, eventually

CONFIG = """
defaults: {format: binary, silence_timeout: 0}
streams:
  mute: {silence_timeout: 0.1}
  pupil: {learn: 1e7}
"""
WORST_FIRST = ["echo", "mute", "lane", "brief", "pupil", "good"]
HOSTILE_NAMES = [
    "<img src=x onerror=document.title='hacked'>",
    "../../metrics",
    "..",
    "a/b?c=d&e#f%2F+ g",
    "line\nbreak\x1b[2J\u202e",
    "bad-\udcff-byte",
    "__proto__",
    "鍵" * 1024,
]


def adc(count, spread=60, seed=0):
    """Gaussian noise from a 12-bit converter, in two bytes a sample."""
    return np.random.default_rng(seed).normal(2048, spread, count).astype("<u2").tobytes()


@asynccontextmanager
async def mixed_fleet():
    """A stream in each state. The quality alarms are a critical one and a warning."""
    async with daemon_running(CONFIG) as running:
        for seed, (name, fault, bits) in enumerate(
            [
                ("echo", "lag7-1e-2", 2**20),
                ("lane", "lane32", 2**19),
                ("good", "fair", 2**18),
                ("pupil", "fair", 2**20),
                ("brief", "fair", 800),
            ]
        ):
            running.intake.deliver(name, stream(fault, bits, seed=seed))
        for name in WORST_FIRST:
            await running.until(name)
        await running.until("mute", lambda status: status.active)
        await eventually(lambda: len(running.daemon.history.latest()) == 3)
        yield running


@asynccontextmanager
async def named_fleet(names, config="", size=16):
    async with daemon_running("defaults: {format: binary}\n" + config) as running:
        bits = np.random.default_rng(0)
        for name in names:
            running.intake.deliver(name, bits.bytes(size))
        await running.intake.drained()
        yield running


@asynccontextmanager
async def dead_port():
    """One that refuses connections, and that nothing else can take meanwhile."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@asynccontextmanager
async def tray_running(folder):
    """An hour's burn-in of a good, a stuck and an absent unit: its URL, daemon and tray."""
    options = {"listen": "127.0.0.1:0", "format": "binary", "silence_timeout": 0}
    setup, source, served = setup_for({"absent": "S1"}, options, for_=3600), ByHand(), []
    setup.config = replace(setup.config, sources=(SourceEntry(source),))
    tray = Tray(setup.config, setup.plan, setup.listing, Checkpoint(setup.terms))

    async def serve(daemon):
        async with listening(daemon, Access(daemon.config.daemon)) as url:
            served.extend((url, daemon))
            await daemon.run()

    task = asyncio.create_task(Run(setup, tray, folder).watch(Display(tray, None), serve))
    url, daemon = await eventually(lambda: served)
    try:
        await eventually(daemon.ready.is_set, PATIENCE)
        source.intake.deliver("good", np.random.default_rng(0).bytes(10**5))
        source.intake.deliver("<b>stuck", bytes(1000))
        yield url, daemon, tray
    finally:
        daemon.stop()
        await task
