import re
import shlex
import sys
from pathlib import Path

from tests.deploy.shipped import DEPLOY, copy_moved, moved, output_of
from tests.programs import find_program, rngwatch

UNIT = (DEPLOY / "systemd/rngwatch.service").read_text()


def values(key, unit=UNIT):
    return re.findall(rf"^{key}=(.*)", unit, re.MULTILINE)


def test_systemd_has_no_complaint_and_rates_the_unit_as_hardened(tmp_path):
    analyze = find_program("systemd-analyze", "systemd")
    installed = {"/opt/rngwatch/bin": Path(sys.executable).parent}
    unit = copy_moved("systemd/rngwatch.service", tmp_path, installed)
    # It exits 0 on an unknown key or a bad value, and only says so.
    complaints = output_of(analyze, "verify", unit).splitlines()
    assert [line for line in complaints if "rngwatch" in line] == []
    output_of(analyze, "security", "--offline=true", "--threshold=25", unit)


def test_a_command_may_use_libusb():
    assert "AF_NETLINK" in values("RestrictAddressFamilies")[0].split()
    assert "char-usb_device rw" in values("DeviceAllow")


def test_a_reload_checks_the_config_as_the_daemon_reads_it(tmp_path):
    unit = moved(UNIT, {"/etc/rngwatch": tmp_path, "/var/lib/rngwatch": tmp_path / "state"})
    _, *check = shlex.split(values("ExecReload", unit)[-1])
    assert check[1:] == shlex.split(values("ExecStart", unit)[0])[3:]
    for keep_bytes, status in ("4 KiB", 0), ("lots", 2):
        (tmp_path / "rngwatch.yaml").write_text(f"sources: [tcp://:1]\nkeep_bytes: {keep_bytes}")
        assert rngwatch(*check).returncode == status
    assert not (tmp_path / "state").exists()
