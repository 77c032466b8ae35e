"""Which events become notifications, and how they are queued."""

import asyncio
import json
import time
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.config.notify import NotifySettings
from rngwatch.daemon.incidents import Incidents
from rngwatch.outputs.notifications import backlog, outbox
from rngwatch.outputs.notifications.notifier import Notifier
from rngwatch.outputs.notifications.refusal import Refusal
from rngwatch.sources.retry import Down
from tests.receivers import webhook
from tests.running import daemon_running, eventually

WARNING = Alarm("quality", "warning", "sign", 900, 100, "too many ones")
CRITICAL = replace(WARNING, severity="critical")


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(outbox, "FIRST_DELAY", 0.002)
    monkeypatch.setattr(outbox, "LONGEST_DELAY", 0.02)


class Scene:
    """Real incidents and a notifier, with this as its one receiver and its journal."""

    def __init__(self, settle=600, gather=0):
        self.gather_seconds, self.rejected, self.attempts = gather, set(), 0
        self.taken, self.kept, self.error = [], {}, None
        self.notifier = Notifier(NotifySettings(settle=settle, receivers={"r": self}), self)
        self.incidents = Incidents("device", 0, self.notifier.notify)

    @asynccontextmanager
    async def session(self):
        async def send(body):
            self.attempts += 1
            if self.error:
                raise self.error
            if self.rejected and json.loads(body)["stream"] in self.rejected:
                raise Refusal(400, {})
            self.taken.append(json.loads(body))

        yield send

    def keep(self, notification):
        self.kept[notification.number] = notification

    def discard(self, notification):
        del self.kept[notification.number]

    def flap(self, alarm=WARNING, related=True):
        self.incidents.present(alarm, 0, 0, related)
        self.incidents.absent("quality")
        self.incidents.tick(0)

    def open(self, stream, alarm=CRITICAL):
        incidents = Incidents(stream, 0, self.notifier.notify)
        incidents.present(alarm, 0, 0)
        return incidents

    @property
    def status(self):
        return next(self.notifier.receivers())

    async def events(self):
        await eventually(lambda: not self.status.queued)
        return [each["event"] for each in self.taken]


async def test_a_new_sentence_is_not_sent_but_an_escalation_is():
    scene = Scene()
    for alarm in WARNING, replace(WARNING, summary="51% ones"), CRITICAL:
        scene.incidents.present(alarm, 0, 0)
    scene.incidents.end_all("reset")
    assert await scene.events() == ["opened", "escalated", "reset"]
    assert [each["active"] for each in scene.taken] == [True, True, False]
    assert not scene.kept


async def test_a_fault_that_comes_and_goes_is_one_incident_and_no_storm():
    scene = Scene(settle=600)
    for alarm in [WARNING] * 50 + [CRITICAL, WARNING] * 25:
        scene.flap(alarm)
    scene.notifier.tick(time.monotonic() + 500)
    assert len(await scene.events()) == 4
    scene.notifier.tick(time.monotonic() + 600)
    assert await scene.events() == ["opened", "cleared", "reopened", "escalated", "cleared"]
    assert len({each["incident"] for each in scene.taken}) == 1
    assert len({each["id"] for each in scene.taken}) == 5
    assert scene.taken[-1]["reopenings"] == 99
    assert not scene.kept


async def test_a_running_daemon_sends_a_withheld_all_clear_once_it_has_settled():
    async with webhook() as hook:
        text = f"{{streams: {{a: {{hold: 0}}}}, notify: {{webhook: '{hook.url}', settle: 0.3s}}}}"
        async with daemon_running(text) as running:
            incidents = running.daemon._stream("a").health.incidents
            for _ in range(2):
                incidents.present(WARNING, 0, 0)
                incidents.absent("quality")
                incidents.tick(0)
            sent = [body["event"] for body in await hook.until(4)]
    assert sent == ["opened", "cleared", "reopened", "cleared"]


async def test_a_withheld_all_clear_goes_before_the_next_incident():
    scene = Scene()
    scene.flap()
    scene.flap()
    assert await scene.events() == ["opened", "cleared", "reopened"]
    scene.incidents.present(WARNING, 0, 0, related=False)
    assert (await scene.events())[3:] == ["cleared", "opened"]


async def test_a_withheld_all_clear_survives_a_crash_and_a_stop():
    crashed, restarted = Scene(), Scene()
    crashed.error = Down("away")
    crashed.flap()
    crashed.flap()
    restarted.kept = dict(crashed.kept)
    restarted.notifier.restore(sorted(crashed.kept.values()))
    assert await restarted.events() == ["opened", "cleared", "reopened", "cleared"]
    crashed.error = None
    await crashed.events()
    await crashed.notifier.close()
    assert crashed.taken == restarted.taken
    assert not crashed.kept and not restarted.kept


async def test_a_full_queue_drops_the_oldest_and_counts_them(monkeypatch):
    monkeypatch.setattr(outbox, "CAPACITY", 4)
    scene = Scene()
    scene.error = Down("away")
    for bit in range(5):
        scene.flap(replace(WARNING, at_bit=bit), related=False)
    await eventually(lambda: scene.status.failures >= 2)
    assert (scene.status.up, scene.status.dropped, len(scene.kept)) == (False, 6, 4)
    scene.error = None
    await scene.events()
    assert [each["at_bit"] for each in scene.taken] == [3, 3, 4, 4]
    assert (scene.status.up, scene.status.sent) == (True, 4)


async def test_a_rejected_warning_does_not_hold_back_the_rest_for_good():
    scene = Scene()
    scene.error = Refusal(400, {})
    scene.flap()
    await scene.events()
    assert (scene.status.dropped, scene.status.failures) == (2, 2 * backlog.REJECTIONS)


@pytest.mark.parametrize("gather", [0, 0.001])
async def test_critical_alarms_outlast_any_number_of_rejections_in_order(gather):
    scene, streams = Scene(gather=gather), list("abcdefgh")
    scene.error = Refusal(400, {})
    for stream in streams:
        scene.open(stream)
    await eventually(lambda: scene.status.failures >= 20)
    assert scene.attempts <= 2 * scene.status.failures
    scene.error = None
    await eventually(lambda: not scene.kept)
    assert [each["stream"] for each in (scene.taken[0] if gather else scene.taken)] == streams
    assert (scene.status.dropped, scene.status.sent, scene.status.up) == (0, 8, True)


async def test_a_rejected_critical_alarm_holds_back_only_its_own_fault():
    scene = Scene()
    scene.rejected = {"a", "b", "c"}
    scene.open("a").end_all("reset")
    for stream in "bcd":
        scene.open(stream)
    await eventually(lambda: scene.taken and scene.status.failures >= 12)
    scene.rejected.remove("c")
    await eventually(lambda: len(scene.taken) == 2)
    assert (scene.status.up, len(scene.kept)) == (False, 3)
    scene.rejected.clear()
    assert await scene.events() == ["opened", "opened", "opened", "reset", "opened"]
    assert [each["stream"] for each in scene.taken] == list("dcaab")


async def test_gathering_ends_without_a_lull_and_when_the_daemon_stops():
    busy, stopped = Scene(gather=0.05), Scene(gather=600)
    await eventually(lambda: busy.open("a") and busy.taken)
    stopped.open("a")
    await asyncio.sleep(0.01)
    assert not stopped.taken
    for scene in busy, stopped:
        await scene.notifier.close()
        assert scene.taken and not scene.kept


async def test_a_receiver_that_crashes_is_tried_again_and_its_message_is_not_logged(caplog):
    scene = Scene()
    scene.error = RuntimeError("hunter2")
    scene.flap()
    await eventually(lambda: scene.status.failures >= 2)
    scene.error = None
    assert await scene.events() == ["opened", "cleared"]
    assert "RuntimeError" in caplog.text and "hunter2" not in caplog.text


async def test_the_wait_between_attempts_doubles_up_to_a_limit(monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr("random.uniform", lambda low, high: waits.append(0) or high)
    scene = Scene()
    scene.error = Down("away")

    async def timed(seconds):
        if waits and not waits[-1]:
            waits[-1] = seconds
        await sleep(seconds)

    monkeypatch.setattr(asyncio, "sleep", timed)
    scene.flap()
    await eventually(lambda: len(waits) >= 6)
    await scene.notifier.close()
    assert waits[:6] == [0.002, 0.004, 0.008, 0.016, 0.02, 0.02]


async def test_a_name_makes_no_mention_or_link_in_the_text():
    scene = Scene()
    name = "<!channel> @all [x](y) http://a.example\n"
    Incidents(name, 0, scene.notifier.notify).present(WARNING, 0, 0)
    await scene.events()
    assert scene.taken[0]["stream"] == name
    assert not set("<>@[]\n") & set(scene.taken[0]["text"])
    assert "://" not in scene.taken[0]["text"]
