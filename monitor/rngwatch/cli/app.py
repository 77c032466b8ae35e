"""The `rngwatch` program: its list of commands, and how it fails."""

import gc
import logging
import os
import resource
import sys
from typing import Annotated

import typer

from rngwatch.cli.actions import reset, retire
from rngwatch.cli.assess import assess
from rngwatch.cli.burn_in import burn_in
from rngwatch.cli.check import check
from rngwatch.cli.check_config import check_config
from rngwatch.cli.demo import demo
from rngwatch.cli.entropy import entropy
from rngwatch.cli.learn import learn
from rngwatch.cli.options import flag
from rngwatch.cli.reproduce import reproduce
from rngwatch.cli.run import run
from rngwatch.cli.save_baseline import save_baseline
from rngwatch.cli.simulate import simulate
from rngwatch.cli.status import status
from rngwatch.cli.statuses import USAGE_STATUS
from rngwatch.config.fields import SettingError
from rngwatch.support.errors import UserError, describe_crash

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

app.command()(demo)
app.command()(run)
app.command()(status)
app.command()(reset)
app.command()(retire)
app.command()(save_baseline)
app.command()(check)
app.command()(entropy)
app.command()(assess)
app.command()(learn)
app.command()(burn_in)
app.command()(simulate)
app.command()(reproduce)
app.command()(check_config)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("rngwatch", version("rngwatch"))
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Watch hardware random number generators, and hear when and how one goes wrong."""


def main() -> None:
    # The bits may be someone's keys, and a core dump would hold them.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle ones spin, and no matrix is large
    gc.set_threshold(50_000)  # collections during imports would double the start-up
    logging.basicConfig(format="rngwatch: %(message)s")
    logging.getLogger("rngwatch").setLevel(logging.INFO)
    try:
        app(prog_name="rngwatch")
    except SettingError as error:
        _fail(f"{flag(error.key)}: {error.problem}")
    except UserError as error:
        _fail(error.command_message)
    except Exception as error:
        _fail(f"internal error\n{describe_crash(error)}")
    finally:
        gc.freeze()  # a last collection of all that was imported would only delay the exit


def _fail(message: str) -> None:
    print(f"rngwatch: {message}", file=sys.stderr)
    sys.exit(USAGE_STATUS)
