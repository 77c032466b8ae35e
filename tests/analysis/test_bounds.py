import subprocess
import sys

import pytest


@pytest.mark.parametrize("guarded", ["start", "end"])
def test_kernels_stay_inside_their_arrays(guarded, pytestconfig):
    command = [sys.executable, "-X", "faulthandler", "-m", "tests.guarded", guarded]
    done = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert done.stdout == "done\n", done.stderr
