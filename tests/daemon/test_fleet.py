"""Many streams in one daemon: they keep out of each other's way, and come and go in bounds."""

import asyncio
import gc
import threading
import time

import numpy as np
import pytest

from rngwatch.analysis.stream import Analysis
from rngwatch.daemon import registry, workers
from rngwatch.daemon.pipeline import Pipeline, plain_analysis
from rngwatch.daemon.stream import Stream
from rngwatch.simulation.catalogue import stream
from rngwatch.sources.mqtt import flow as mqtt_flow
from tests.load import publish_rounds
from tests.running import daemon_running, eventually
from tests.servers import mosquitto

noise = np.random.default_rng(8).bytes


async def alarm_among(others, faulty):
    async with daemon_running("exact: true") as running:
        for at in range(0, len(faulty), 1024):
            running.intake.deliver("faulty", faulty[at : at + 1024])
            for other in range(others):
                running.intake.deliver(str(other), noise(256))
            await asyncio.sleep(0)
        await running.intake.drained()
        (incident,) = [each for s in (await running.daemon.snapshot()).streams for each in s.active]
    return incident.stream, incident.alarm.at_bit, incident.alarm.predictor


@pytest.mark.parametrize("fault", ["lag1-5e-2", "replay-4k"])
async def test_a_fault_is_caught_at_the_same_bit_in_a_crowd_as_alone(fault):
    faulty = stream(fault, 2**17, onset=2**15)
    assert await alarm_among(200, faulty) == await alarm_among(0, faulty)


async def test_slow_streams_do_not_wait_for_the_backlogs_of_fast_ones():
    async with daemon_running() as running:
        for _ in range(48):
            for name in "ab":
                running.intake.deliver(name, noise(2**20))
        running.intake.deliver("slow", noise(4096))
        await running.intake.connect("slower").send(noise(100))
        await running.until("slow")
        await running.until("slower")
        assert all(running.daemon.status(name).buffered_bytes for name in "ab")


async def test_two_fast_streams_are_judged_at_the_same_time():
    both, met = threading.Barrier(2), set()

    def meet(name, *more):
        both.wait(30)
        met.add(name)
        return plain_analysis(name, *more)

    async with daemon_running(analyst=meet) as running:
        for name in "ab":
            running.intake.deliver(name, noise(2**20))
        await running.intake.drained()
    assert met == {"a", "b"}


def instances(kind):
    gc.collect()
    return sum(type(each) is kind for each in gc.get_objects())


@pytest.mark.parametrize(("limit", "crowd"), [(21, 1000), (1000, 21)])
async def test_streams_that_left_make_room_but_one_in_alarm_stays(monkeypatch, limit, crowd):
    monkeypatch.setattr(registry, "CROWD", crowd)
    config = f"{{limits: {{streams: {limit}}}, defaults: {{silence_timeout: 0.1s}}}}"
    kinds = Stream, Analysis
    before = [instances(kind) for kind in kinds]
    async with daemon_running(config) as running:
        running.intake.deliver("failed", bytes(999))
        for wave in range(3):
            for number in range(20):
                running.intake.deliver(f"{wave}-{number}", noise(4096))
            await running.intake.drained()
            await asyncio.sleep(0.2)
            running.daemon._tick()
        scrape = await running.scrape()
        assert len({sample.labels.get("stream") for sample in scrape.samples} - {None}) == 21
        assert scrape.total("streams_forgotten_total") == 40
        assert scrape.total("alarm_active", stream="failed", kind="quality") == 1
        assert not scrape.total("refused_total")
        await eventually(
            lambda: all(instances(k) <= n + 21 for k, n in zip(kinds, before, strict=True))
        )


@pytest.mark.parametrize(("patience", "is_shed"), [(60, False), (0, True)])
async def test_a_burst_waits_at_the_broker_and_a_lasting_flood_is_shed(
    monkeypatch, patience, is_shed
):
    monkeypatch.setattr(mqtt_flow, "PATIENCE_SECONDS", patience)
    with mosquitto() as broker:
        config = f"{{exact: true, limits: {{stream_buffer: 256KiB}}, sources: ['{broker.url}/#']}}"
        async with daemon_running(config) as running:
            await asyncio.to_thread(publish_rounds, broker.port, 1, 2**15, 64)
            status = await running.until("rng/0", lambda status: status.received_bytes == 2**21)
            assert bool(status.dropped_bytes) == is_shed


async def test_a_crowd_takes_fewer_turns_and_none_waits_beyond_the_limit(monkeypatch):
    monkeypatch.setattr(workers, "SMALL_TURNS_A_SECOND", 0.001)
    monkeypatch.setattr(workers, "LONGEST_WAIT", 0.5)
    turns, process = [], Pipeline.process
    monkeypatch.setattr(
        Pipeline, "process", lambda self, batch: turns.append(batch) or process(self, batch)
    )
    async with daemon_running() as running:
        running.intake.deliver("a", noise(100))
        await running.until("a")
        began = time.monotonic()
        running.intake.deliver("a", noise(100))
        await asyncio.sleep(2 * workers.COALESCE_SECONDS)
        running.intake.deliver("a", noise(100))
        await running.until("a")
        assert time.monotonic() - began >= 0.5
        monkeypatch.setattr(workers, "LONGEST_WAIT", 1000)
        running.intake.deliver("a", noise(100))
        running.intake.deliver("large", noise(workers.LARGE_BYTES))
        await running.until("large")
        assert running.daemon.status("a").buffered_bytes == 100
    assert running.daemon.status("a").analysed_bytes == 400
    assert [item.size for item in turns[1].items] == [100, 100]
