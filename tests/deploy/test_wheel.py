"""The wheel, installed away from the checkout, where nothing can be cached."""

import json
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from rngwatch.simulation.catalogue import stream
from tests.deploy.shipped import ROOT, output_of
from tests.programs import free_port
from tests.running import fetch, wait_for


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A new environment that borrows this one's dependencies, but not its link to the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    output_of(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (wheel,) = folder.glob("*.whl")
    output_of(folder / "bin/python", "-m", "installer", "--no-compile-bytecode", wheel, cwd=folder)
    return folder


def without_cache(installed):
    """Not even root can make a folder in /dev/null."""
    return {"cwd": installed, "env": {"HOME": "/dev/null"}}


def files_under(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in files if "__pycache__" not in path.parts}


def test_it_holds_every_file_of_the_package(installed):
    where = "import rngwatch; print(rngwatch.__path__[0], end='')"
    package = Path(output_of(installed / "bin/python", "-c", where, **without_cache(installed)))
    assert package.is_relative_to(installed)
    assert files_under(package) == files_under(ROOT / "monitor/rngwatch")


SCRIPT = """
import json, runpy, sys, rngwatch
print(json.dumps(rngwatch.check("bits").to_dict()), flush=True)
sys.argv[1:] = "check", "bits", "--json"
runpy.run_path("bin/rngwatch", run_name="__main__")
"""


def test_check_finds_a_fault_and_so_does_a_script_named_monitor(installed):
    """The script goes on to run the command, so that the kernels compile only once."""
    (installed / "bits").write_bytes(stream("lag1-5e-2", 100_000))
    (installed / "monitor.py").write_text(SCRIPT)
    script = [installed / "bin/python", "monitor.py"]
    done = subprocess.run(script, capture_output=True, **without_cache(installed))
    assert (done.returncode, done.stderr) == (1, b"")
    returned, printed = done.stdout.splitlines()
    assert (returned, json.loads(printed)["verdict"]) == (printed, "fail")
    assert not list(installed.rglob("*.nbi"))


def test_the_daemon_serves_its_page(installed):
    static, listen = ROOT / "monitor/rngwatch/outputs/web/static", f"127.0.0.1:{free_port()}"
    command = [installed / "bin/rngwatch", "run", "simulate://fair", "--listen", listen]
    with subprocess.Popen(command, stderr=subprocess.PIPE, **without_cache(installed)) as daemon:
        try:
            # The page is served while the kernels still compile.
            page = wait_for(lambda: daemon.poll() or fetch(f"http://{listen}/"))
            assert page == (static / "index.html").read_text()
            for name in files_under(static):
                assert fetch(f"http://{listen}/static/{name}") == (static / name).read_text()
            assert any(b"compiling" in line for line in daemon.stderr)
        finally:
            daemon.kill()


def test_it_is_typed_and_has_one_top_level_name(installed):
    (wheel,) = installed.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert "rngwatch/py.typed" in names
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"rngwatch"}
