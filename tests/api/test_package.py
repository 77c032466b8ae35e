"""What `import rngwatch` does and does not do. Each test has a new interpreter."""

import inspect
import re
import subprocess
import sys

import pytest
import typer

import rngwatch
from rngwatch.api import options
from rngwatch.api.assessing import AssessOptions
from rngwatch.cli.app import app
from tests.deploy.shipped import ROOT


def python(code, **how):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("command", [None, [], ["check"], ["entropy"], ["assess"], ["learn"]])
def test_the_import_and_the_help_load_nothing_heavy(command):
    helped = f"from rngwatch.cli.app import app; app({command} + ['-h'], standalone_mode=False)"
    python(f"""import rngwatch, sys
{"dir(rngwatch), rngwatch.UserError" if command is None else helped}
assert not {{"numba", "numpy", "scipy"}} & set(sys.modules)""")


@pytest.mark.parametrize(
    "imports",
    [
        "import rngwatch.entropy.figures",
        "from rngwatch.entropy import figures; import rngwatch",
        "import rngwatch; rngwatch.entropy; import rngwatch.entropy.fips",
        "from rngwatch import *; import rngwatch.entropy; assert entropy is rngwatch.entropy",
    ],
)
def test_entropy_is_the_function_whatever_is_imported_first(imports):
    python(f"""{imports}
from rngwatch import entropy
from rngwatch.entropy.meter import EntropyMeter
assert entropy is rngwatch.entropy and type(entropy).__name__ == 'function'""")


def test_every_public_name_is_there_and_documented():
    assert set(rngwatch.__all__) <= set(dir(rngwatch))
    assert all(inspect.getdoc(getattr(rngwatch, name)) for name in rngwatch.__all__)
    assert not hasattr(rngwatch, "nothing")


@pytest.mark.parametrize(
    ("command", "keywords"),
    [
        ("check", options.CheckOptions),
        ("entropy", options.EntropyOptions),
        ("assess", AssessOptions),
        ("learn", options.LearnOptions),
    ],
)
def test_the_keywords_are_the_options(command, keywords):
    offered = {each.name for each in typer.main.get_command(app).commands[command].params}
    assert keywords.__optional_keys__ == offered - {"files", "as_json"}


SETTINGS = """
import gc, logging, os, resource, signal, sys, threading, warnings
import numba, numpy, scipy.special
from numba.core.event import _registered

def settings():
    return {
        "numba": {key: value for key, value in vars(numba.config).items() if key.isupper()},
        "listeners": {kind: list(each) for kind, each in _registered.items() if each},
        "numpy": (numpy.geterr(), numpy.get_printoptions(), numpy.random.get_state()[1].tolist()),
        "logging": (logging.root.level, logging.root.handlers[:]),
        "our log": (logging.getLogger("rngwatch").level, logging.getLogger("rngwatch").handlers[:]),
        "environment": dict(os.environ),
        "warnings": [each for each in warnings.filters if "scipy" not in str(each)],
        "process": (gc.get_threshold(), resource.getrlimit(resource.RLIMIT_CORE)),
        "hooks": (signal.getsignal(signal.SIGINT), sys.excepthook, threading.active_count()),
    }

before = settings()
"""


def test_the_manuals_examples_run_print_nothing_and_change_no_setting(tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert len(examples) == 3
    compared = "for key, now in settings().items(): assert now == before[key], key"
    done = python("\n".join([SETTINGS, *examples, compared]), cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("", "")
    assert (tmp_path / "lot-7/report.html").exists()


def test_mypy_knows_the_functions_and_their_keywords(tmp_path):
    (tmp_path / "bench.py").write_text("""import rngwatch, io, numpy, pathlib, gzip
import rngwatch.entropy.figures
value: float | None = rngwatch.entropy(numpy.zeros(8, int), bits=1, limit="1MiB").ctw.value
learned = rngwatch.learn(pathlib.Path("a"), b"", [1], io.BytesIO(), gzip.open("a"), open("a"))
rngwatch.Watch(baseline=learned.save("b"), budget="1 year at 1 Mbit/s").feed(bytearray())
rngwatch.check("a", bitz=1)
rngwatch.entropy("a", bits=[])
rngwatch.chek
""")
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "bench.py"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert re.findall(r"bench.py:(\d+): error", done.stdout) == ["6", "7", "8"], done.stdout
