"""From a YAML file, URLs and options to a Config. Every mistake is a UserError with its key."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rngwatch.config.daemon import STANDARD_OUTPUT, DaemonSettings, Limits
from rngwatch.config.document import read_document
from rngwatch.config.sections import at, mapping, read_section
from rngwatch.config.state import StateSettings
from rngwatch.daemon.config import (
    STREAM_GROUPS,
    STREAM_KEYS,
    Config,
    Layer,
    SourceEntry,
    build,
    merge,
)
from rngwatch.outputs.notifications.settings import check_against, overridden, read_notify
from rngwatch.sources.catalogue import check_together, read_entry
from rngwatch.support.errors import UserError

_SECTIONS = ["limits", "defaults", "sources", "streams", "notify"]


def load_config(
    path: Path | None, urls: Iterable[str] = (), options: Layer | None = None
) -> Config:
    """Return the file's config. `urls` add sources; `options` override top level and defaults."""
    config = Config()
    if path:
        with at(str(path)):
            config = config_from(read_document(path), path.absolute().parent)
    options = options or {}
    stream_options = {key: options[key] for key in STREAM_KEYS if key in options}
    config = replace(
        config,
        daemon=build(DaemonSettings, {**vars(config.daemon), **options}),
        state=build(StateSettings, {**vars(config.state), **options}),
        notify=overridden(config.notify, options),
        defaults=merge([config.defaults, stream_options]),
        sources=(*config.sources, *map(_read_url, urls)),
    )
    if not config.sources:
        raise UserError(
            f"{path}: sources: expected at least one"
            if path
            else "nothing to watch: give a URL such as tcp://127.0.0.1:9000, or --config FILE"
        )
    if not path:
        config.resolve([])  # Here a mistake is an option's, and is spelled as one.
    elif "keep_bytes" not in options:
        with at(str(path)):  # And here it is the file's.
            config.state.check()
    _check(config)
    return config


def check_files(config: Config) -> None:
    """Try what the daemon opens only once it runs, and change nothing."""
    for entry in config.sources:
        with at(entry.source.name):
            entry.source.check_files()
    for name, receiver in config.notify.receivers.items():
        with at(f"notify: {name}"):
            receiver.check_files()
    for pipe in {layer.get("forward") for layer in config.layers} - {STANDARD_OUTPUT}:
        if pipe and os.path.exists(pipe) and not pipe.is_fifo():  # noqa: PTH110
            raise UserError(f"forward: {pipe} exists and is not a named pipe")
    if (state := config.state.state) and os.path.isfile(state):  # noqa: PTH113
        raise UserError(f"state: {state} is a file; expected a folder")


def config_from(document: object, folder: Path) -> Config:
    top = mapping(document)
    if misplaced := [key for key in STREAM_KEYS if key in top and key != "budget"]:
        raise UserError(f"{misplaced[0]}: unknown key here; put it under defaults")
    values = read_section(top, [DaemonSettings, StateSettings], folder, ["budget", *_SECTIONS])
    daemon, state = build(DaemonSettings, values), build(StateSettings, values)
    with at("limits"):
        limits = Limits(**read_section(top.get("limits"), [Limits], folder))
    with at("defaults"):
        defaults = read_section(top.get("defaults"), STREAM_GROUPS, folder)
    if "budget" in top:
        if "budget" in defaults:
            raise UserError("budget: given both at the top and under defaults")
        defaults |= read_section({"budget": top["budget"]}, STREAM_GROUPS, folder)
    streams = _read_streams(top.get("streams"), folder)
    sources = _read_sources(top.get("sources"), folder)
    with at("notify"):
        notify = read_notify(top.get("notify"), folder)
    return Config(daemon, limits, defaults, sources, streams, state, notify)


def _read_streams(section: object, folder: Path) -> dict[str, Layer]:
    if isinstance(section, list) and all(isinstance(name, str) for name in section):
        section = dict.fromkeys(section)
    streams: dict[str, Layer] = {}
    with at("streams"):
        for name, settings in mapping(section).items():
            with at(name):
                streams[name] = read_section(settings, STREAM_GROUPS, folder)
    return streams


def _read_sources(section: object, folder: Path) -> tuple[SourceEntry, ...]:
    if not isinstance(section, list | None):
        raise UserError("sources: expected a list, with a dash before each source")
    entries = []
    for number, item in enumerate(section or [], 1):
        with at(f"sources: entry {number}"):
            entries.append(_read_source({"url": item} if isinstance(item, str) else item, folder))
    return tuple(entries)


def _read_url(url: str) -> SourceEntry:
    if url.endswith((".yaml", ".yml")) and Path(url).is_file():
        raise UserError(f"{url} would be judged as data; give a config file with --config")
    return _read_source({"url": url}, None)


def _read_source(entry: object, folder: Path | None) -> SourceEntry:
    source, settings = read_entry(mapping(entry), STREAM_KEYS, folder)
    source.check()
    return SourceEntry(source, read_section(settings, STREAM_GROUPS, folder or Path()))


def _check(config: Config) -> None:
    """Try the settings together, and load every baseline."""
    sources = [entry.source for entry in config.sources]
    check_together(sources)
    check_against(config.notify, sources)
    config.state.check()
    for entry in config.sources:
        with at(f"settings for {entry.source.name}"):
            config.resolve([entry.layer])
    for name in config.streams:
        with at(f"streams: {name}"):
            config.settings_alone(name)
    if len(config.named_streams) > config.limits.streams:
        raise UserError("limits: streams: expected at least as many as are named")
