"""From a device, through the shipped broker, daemon and rules, to a page and the dashboard."""

import asyncio
import json
import re

import aiomqtt
import pytest

from rngwatch.simulation.catalogue import stream
from tests.deploy.shipped import DEPLOY
from tests.deploy.stack import PASSWORDS, stack_running
from tests.running import wait_for

DASHBOARD = json.loads((DEPLOY / "grafana/rngwatch.json").read_text())
PICKER = next(each for each in DASHBOARD["templating"]["list"] if each["name"] == "stream")
QUERIES = [
    pytest.param(target["expr"], id=f"{panel['title']} {target['refId']}")
    for panel in DASHBOARD["panels"]
    for target in panel["targets"]
]
FAULTY = "rng/\"} or {{ $value }} <b>\\d.*|é'"
HEALTHY = ["rng/a.c", "rng/abc", "rng/`} or up{a=`"]
TWO_LINES = "two\nlines"
RAW = "rng/raw"


def client(stack, user="device", password=PASSWORDS["DEVICE_PASSWORD"]):
    return aiomqtt.Client("127.0.0.1", stack.broker.port, username=user, password=password)


async def publish_fleet(stack):
    async with client(stack) as device:
        for seed, topic in enumerate(HEALTHY):
            await device.publish(topic, stream("fair", 200_000, seed=seed), qos=1)
        await device.publish(FAULTY, stream("bias-5e-2", 400_000, onset=200_000, seed=9), qos=1)
        await device.publish(RAW, stream("bias-5e-2", 400_000, seed=11), qos=1)
        # A message that comes twice gives the transport panels something to show.
        for _ in range(2):
            await device.publish(HEALTHY[0], stream("fair", 800, seed=10), qos=1)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    simulated = "simulate://fair?rate=100kbit/s&name=two%0Alines"
    with stack_running(tmp_path_factory.mktemp("stack"), simulated) as stack:
        asyncio.run(publish_fleet(stack))
        wait_for(lambda: len(stack.query("count by (stream) (rngwatch_entropy_ratio)")) == 6)
        wait_for(lambda: len(stack.query("rate(rngwatch_received_bytes_total[1m])")) == 6)
        wait_for(lambda: stack.query("rngwatch_drift_ratio"))
        yield stack


def interpolated(query, chosen=None):
    """As Grafana fills in variables. Its `regex` format escapes these characters and no others."""
    escaped = [re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", name) for name in chosen or []]
    value = f"({'|'.join(escaped)})" if chosen else PICKER["allValue"]
    return query.replace("$__rate_interval", "1m").replace("${stream:regex}", value)


def test_a_fault_pages_through_prometheus_and_alertmanager(stack):
    def quality_pages():
        return [alert for alert in stack.paged if alert["labels"].get("kind") == "quality"]

    pages = wait_for(quality_pages)
    assert {alert["labels"]["stream"] for alert in pages} == {FAULTY}
    assert pages[-1]["status"] == "firing"
    assert pages[-1]["labels"]["alertname"] == "RngwatchQualityAlarm"
    assert pages[-1]["labels"]["severity"] == "critical"
    assert FAULTY in pages[-1]["annotations"]["summary"]


def test_the_rules_name_only_metrics_that_the_daemon_serves(stack):
    rules = (DEPLOY / "prometheus/alerts.yml").read_text()
    served = re.findall(r"# TYPE (\w+)", stack.daemon.scrape().text)
    assert set(re.findall(r"(?:rngwatch|process)_\w+", rules)) <= set(served)


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize("chosen", [None, [FAULTY, HEALTHY[0], RAW]], ids=["all", "chosen"])
def test_every_dashboard_query_gets_data(stack, query, chosen):
    series = stack.query(interpolated(query, chosen))
    assert series
    if chosen:
        assert {each["metric"].get("stream", FAULTY) for each in series} <= set(chosen)


def test_each_name_in_the_picker_selects_its_own_stream_alone(stack):
    selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", PICKER["query"]).groups()
    offered = stack.ask(f"label/{label}/values", {"match[]": selector})["data"]
    assert set(offered) == {FAULTY, TWO_LINES, RAW, *HEALTHY[:2]}
    query = "rngwatch_received_bytes_total{stream=~`${stream:regex}`}"
    for name in offered:
        found = stack.query(interpolated(query, [name]))
        assert [each["metric"]["stream"] for each in found] == [name]
    assert len(stack.query(interpolated(query))) == 6


def test_the_dashboard_quotes_a_name_in_that_way_only():
    assert not re.search(r"\$\{?stream", json.dumps(DASHBOARD).replace("`${stream:regex}`", ""))


@pytest.mark.parametrize("login", [(None, None), ("device", "wrong")])
async def test_the_broker_requires_a_password(stack, login):
    with pytest.raises(aiomqtt.MqttCodeError, match="Not authorized"):
        async with client(stack, *login):
            pass


async def test_a_device_cannot_read_bits(stack):
    async with client(stack) as device:
        await device.subscribe("#", qos=1)
        for _ in range(2):  # the first would have come back before the second is acknowledged
            await device.publish(HEALTHY[1], b"\x5c", qos=1)
        assert len(device.messages) == 0
