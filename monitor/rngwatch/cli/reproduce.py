"""`rngwatch reproduce`: both papers' experiments."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from rngwatch.cli.options import JsonFlag
from rngwatch.cli.output import show
from rngwatch.config.fields import require_range
from rngwatch.support.errors import UserError


def reproduce(
    plot: Annotated[
        Path | None,
        typer.Option(
            "--plot", "--output", metavar="DIR", help="Draw pictures there too (the plot extra)."
        ),
    ] = None,
    trials: Annotated[
        int, typer.Option(help="Trials for figures 2 and 3; the other tables scale with it.")
    ] = 2000,
    seed: Annotated[int, typer.Option(help="Another seed gives other trials.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Repeat the experiments of the CTW paper and of the entropy estimator's."""
    require_range("trials", trials, 40, 20_000)
    require_range("seed", seed, 0, 2**64)
    if plot and not find_spec("matplotlib"):
        raise UserError("pictures need an extra; in a checkout: pip install '.[plot]'")
    from rngwatch.simulation.papers.experiments import run_all

    try:
        if plot:
            plot.mkdir(parents=True, exist_ok=True)
        for table in run_all(trials, seed):
            show(json.dumps(table.as_record()) if as_json else table.as_text() + "\n")
            if plot and table.drawn:
                from rngwatch.simulation.papers.pictures import draw

                draw(table, plot)
    except OSError as error:
        if not error.filename:
            raise
        raise UserError(f"{error.filename}: {error.strerror}") from None
