import sys
from pathlib import Path

from tests.deploy.shipped import copy_moved, output_of
from tests.programs import find_program


def test_systemd_has_no_complaint_and_rates_the_unit_as_hardened(tmp_path):
    analyze = find_program("systemd-analyze", "systemd")
    installed = {"/opt/rngwatch/bin": Path(sys.executable).parent}
    unit = copy_moved("systemd/rngwatch.service", tmp_path, installed)
    # It exits 0 on an unknown key or a bad value, and only says so.
    complaints = output_of(analyze, "verify", unit).splitlines()
    assert [line for line in complaints if "rngwatch" in line] == []
    output_of(analyze, "security", "--offline=true", "--threshold=25", unit)
