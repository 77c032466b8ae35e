"""`rngwatch run`"""

from typing import Annotated

import typer

from rngwatch.cli.options import ConfigFile, typed_options, with_settings
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.daemon import DaemonSettings, WatchSettings
from rngwatch.config.formats import FormatSettings
from rngwatch.config.notify import NotifyOptions
from rngwatch.config.state import StateSettings


@with_settings()
def run(
    context: typer.Context,
    daemon: DaemonSettings,
    stored: StateSettings,
    notify: NotifyOptions,
    watch: WatchSettings,
    analysis: AnalysisSettings,
    form: FormatSettings,
    urls: Annotated[
        list[str] | None,
        typer.Argument(metavar="[URL]...", help="tcp://HOST:PORT, mqtt://HOST/FILTER, a path…"),
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Watch live streams, and serve their alarms as Prometheus metrics."""
    from rngwatch.cli.config_file import load_config
    from rngwatch.cli.serving import run_daemon

    options = typed_options(context, daemon, stored, notify, watch, analysis, form)
    run_daemon(lambda: load_config(config, urls or (), options))
