import subprocess
import sys

# In a process of its own, since other tests have loaded the kernels in this one.
COLD_KERNELS = """
import gc
from numba.core.dispatcher import Dispatcher
from rngwatch.daemon.config import Config
from rngwatch.daemon.core import warm_up

layers = [{}, {"bits": 12}, {"learn": 10**6}, {"bits": 12, "learn": 10**6}]
warm_up(Config().resolve([layer]) for layer in layers)
kernels = [k for k in gc.get_objects() if type(k).__base__ is Dispatcher]
inner = {id(k.py_func.__globals__.get(name)) for k in kernels for name in k.__code__.co_names}
ours = [k for k in kernels if k.__module__.startswith("rngwatch") and id(k) not in inner]
assert len(ours) > 20
# A format's own kernels are loaded for the streams that have it. Any device may print prose.
cold = [f"{k.__module__}.{k.__name__}" for k in ours if not k.signatures]
print(*(name for name in cold if ".formats." not in name or ".prose." in name))
"""


def test_no_fault_has_to_wait_for_a_kernel():
    done = subprocess.run([sys.executable, "-c", COLD_KERNELS], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, []), done.stderr
