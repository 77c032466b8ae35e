"""What the process that `tests.forking` forks from has imported and loaded."""

import gc
import importlib
import os


def preload():
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the program does, before numpy
    for name in "cli.app", "cli.serving", "batch.burnin.run":
        importlib.import_module(f"rngwatch.{name}")
    from rngwatch.batch.report.figures import FigureMeter
    from rngwatch.cli.config_file import load_config
    from rngwatch.daemon.warming import warm_up

    warm_up(load_config(None, ["simulate://fair"], None).resolved.values())
    FigureMeter(None).feed(bytes(2**13))
    gc.freeze()


if "PYTEST_CURRENT_TEST" in os.environ:  # and not while pytest looks for doctests
    preload()
