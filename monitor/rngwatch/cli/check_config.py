"""`rngwatch check-config`"""

from pathlib import Path
from typing import Annotated

import typer


def check_config(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    state: Annotated[
        Path | None, typer.Option(help="The state folder that `run` is given as an option.")
    ] = None,
) -> None:
    """Check a config file and the files that it names. Exit 0 if it is valid, else 2."""
    from rngwatch.cli.config_file import check_files, load_config
    from rngwatch.config.sections import at
    from rngwatch.outputs.web.access import Access

    config = load_config(file, options={"state": state} if state else None)
    with at(str(file)):
        Access(config.daemon)
        check_files(config)
    print(f"valid; sources: {len(config.sources)}, named streams: {len(config.named_streams)}")
