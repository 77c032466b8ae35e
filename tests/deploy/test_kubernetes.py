import base64
import os
import re
import subprocess
from contextlib import ExitStack

import kubernetes_validate
import nats
import pytest
import yaml

from rngwatch.cli.config_file import load_config
from rngwatch.simulation.catalogue import stream
from rngwatch.sources.catalogue import check_together
from tests.deploy.shipped import DEPLOY, moved
from tests.programs import find_program, free_port
from tests.running import Scrape, daemon_process, eventually, fetch
from tests.servers import Server

OBJECTS = {
    f"{each['kind']}/{each['metadata']['name']}": each
    for file in sorted(DEPLOY.glob("kubernetes/*.yaml"))
    for each in yaml.safe_load_all(file.read_text())
}
REPLICAS, NATS = "StatefulSet/rngwatch", "Deployment/rngwatch-nats"
PODS = [f"rngwatch-{number}" for number in range(OBJECTS[REPLICAS]["spec"]["replicas"])]
SECRET = {"watch-password": "12k4", "device-password": "2e+/=", "http-password": "open"}


def container(name):
    (only,) = OBJECTS[name]["spec"]["template"]["spec"]["containers"]
    return only


def expanded(text, variables):
    return re.sub(r"\$\((\w+)\)", lambda match: variables[match[1]], text)


def environment(name, pod=None):
    """As the kubelet would set it."""
    variables = {}
    for entry in container(name)["env"]:
        match entry:
            case {"value": value}:
                variables[entry["name"]] = expanded(value, variables)
            case {"valueFrom": {"secretKeyRef": {"key": key}}}:
                variables[entry["name"]] = SECRET[key]
            case {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}:
                variables[entry["name"]] = pod
    return variables


def assert_probes_answer(name, url):
    for probe in ("readinessProbe", "livenessProbe"):
        assert fetch(url + container(name)[probe]["httpGet"]["path"])


@pytest.mark.parametrize("name", OBJECTS)
def test_manifests_fit_the_schemas(name):
    kubernetes_validate.validate(OBJECTS[name], "1.32", strict=True)


@pytest.mark.parametrize("name", [REPLICAS, NATS])
def test_containers_have_limits(name):
    assert container(name)["resources"]["limits"].keys() == {"cpu", "memory"}


def test_each_replica_has_subjects_of_its_own(tmp_path):
    files = OBJECTS["ConfigMap/rngwatch"]["data"]
    assert list(files) == [f"{pod}.yaml" for pod in PODS]
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    check_together(entry.source for name in files for entry in load_config(tmp_path / name).sources)


@pytest.fixture
def server(tmp_path):
    port, monitor = free_port(), f"127.0.0.1:{free_port()}"
    changes = {"0.0.0.0:4222": f"127.0.0.1:{port}", "0.0.0.0:8222": monitor, "/tmp/nats": tmp_path}
    config = tmp_path / "nats.conf"
    config.write_text(moved(OBJECTS["ConfigMap/rngwatch-nats"]["data"]["nats.conf"], changes))
    program = find_program("nats-server", "nats-server")
    command = ["env", *map("=".join, environment(NATS).items()), program, "--config", config]
    server = Server(command, "nats", port, tmp_path / "log")
    server.start()
    try:
        assert_probes_answer(NATS, f"http://{monitor}")
        yield server
    finally:
        server.stop()


def replica(pod, server, folder):
    """With the manifest's arguments. A later --listen overrides the manifest's."""
    folder.mkdir()
    text = OBJECTS["ConfigMap/rngwatch"]["data"][f"{pod}.yaml"]
    host = {"rngwatch-nats:4222": f"127.0.0.1:{server.port}"}
    (folder / f"{pod}.yaml").write_text(moved(text, host))
    (folder / "http-password").write_text(SECRET["http-password"])
    variables = environment(REPLICAS, pod)
    del variables["NUMBA_CACHE_DIR"]
    mounts = dict.fromkeys(["/etc/rngwatch", "/run/secrets/rngwatch", "/var/lib/rngwatch"], folder)
    line = moved(expanded("\n".join(container(REPLICAS)["args"]), variables), mounts)
    command, *arguments = line.splitlines()
    return daemon_process(*arguments, command=command, env=os.environ | variables)


async def test_replicas_divide_the_streams_and_no_device_can_read_them(server, tmp_path):
    overheard = []

    async def overhear(message):
        overheard.append(len(message.data))

    async def ignore(_):
        pass

    subjects, bits = ["rng.east.1", "rng.west.1"], stream("fair", 80_000)
    with ExitStack() as stack:
        daemons = [stack.enter_context(replica(pod, server, tmp_path / pod)) for pod in PODS]
        login = {"user": "device", "password": SECRET["device-password"], "error_cb": ignore}
        async with await nats.connect(server.url, **login) as device:
            for pattern in (">", "rng.>", "_INBOX.>", "_INBOX.*", "_INBOX.*.*"):
                await device.subscribe(pattern, cb=overhear)
            for subject, daemon in zip(subjects, daemons, strict=True):
                await device.jetstream().publish(subject, bits)
                analysed = await eventually(lambda daemon=daemon: bytes_analysed(daemon))
                assert analysed == {subject: len(bits)}
                assert_probes_answer(REPLICAS, daemon.url)
            await device.flush()
    assert 0 < max(overheard) < len(bits)


def bytes_analysed(daemon):
    login = base64.b64encode(f"prometheus:{SECRET['http-password']}".encode()).decode()
    scrape = Scrape(fetch(f"{daemon.url}/metrics", {"Authorization": f"Basic {login}"}))
    return {
        sample.labels["stream"]: sample.value
        for sample in scrape.samples
        if sample.name == "rngwatch_analysed_bytes_total" and sample.value
    }


@pytest.mark.skipif(not os.environ.get("CI"), reason="elsewhere the tests may run another series")
def test_the_manifest_names_the_series_of_the_server_that_is_tested():
    version = subprocess.check_output([find_program("nats-server", "nats-server"), "-v"], text=True)
    series = re.search(r"\d+\.\d+", version)[0]
    assert container(NATS)["image"] == f"nats:{series}-alpine"


async def test_the_server_cannot_keep_bits_on_disk(server):
    login = {"user": "rngwatch", "password": SECRET["watch-password"]}
    async with await nats.connect(server.url, **login) as client:
        with pytest.raises(nats.js.errors.APIError, match="insufficient storage"):
            await client.jetstream().add_stream(name="disk", storage="file", max_bytes=1024)
