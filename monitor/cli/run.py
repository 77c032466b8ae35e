"""`rngwatch run`"""

from typing import Annotated

import typer

from monitor.cli.options import ConfigFile, with_settings
from monitor.daemon.settings import DaemonSettings, WatchSettings
from monitor.formats.settings import FormatSettings
from monitor.settings import AnalysisSettings
from monitor.sinks.options import NotifyOptions
from monitor.state.settings import StateSettings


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
    from monitor.config.load import load_config
    from monitor.daemon.serving import run_daemon

    options = typed_options(context, daemon, stored, notify, watch, analysis, form)
    run_daemon(lambda: load_config(config, urls or (), options))


def typed_options(context: typer.Context, *groups: object) -> dict[str, object]:
    """Only what the user gave, since an option's default must not override the file."""
    return {
        key: value
        for group in groups
        for key, value in vars(group).items()
        if (source := context.get_parameter_source(key)) and source.name != "DEFAULT"
    }
