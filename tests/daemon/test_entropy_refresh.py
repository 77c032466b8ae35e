from rngwatch.daemon.pipeline import Pipeline
from tests.judging import fair_bytes
from tests.running import daemon_running, eventually


async def test_a_stream_in_alarm_gets_its_entropy_figures_first(monkeypatch):
    order = []
    monkeypatch.setattr(Pipeline, "estimate_entropy", lambda self: order.append(self._name))
    async with daemon_running("defaults: {format: binary}") as running:
        for name in "a", "b", "stuck", "c":
            data = bytes(99) if name == "stuck" else fair_bytes(99, name)
            running.intake.deliver(name, data)
        await eventually(lambda: len(order) == 4)
    assert order[0] == "stuck"
