"""From a YAML file, URLs and options to a Config. Every mistake is a UserError with its key."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from monitor.config.document import read_document
from monitor.config.model import STREAM_GROUPS, Config, Layer, SourceEntry, build, keys_of, merge
from monitor.config.sections import anchored, at, mapping, read_section, refuse_unknown
from monitor.daemon.settings import DaemonSettings, Limits
from monitor.errors import UserError
from monitor.sinks.settings import read_notify
from monitor.sources.catalogue import check_together, parse_entry, source_from
from monitor.sources.model import SourceModel
from monitor.state.settings import StateSettings

_SECTIONS = ["limits", "defaults", "sources", "streams", "notify"]
_SCHEMES_WITH_PATHS = ("", "file", "serial", "unix", "unix+connect")


def load_config(
    path: Path | None, urls: Iterable[str] = (), options: Layer | None = None
) -> Config:
    """`urls` add to the file's sources. `options` override its top level and its defaults."""
    config = Config()
    if path:
        with at(str(path)):
            config = config_from(read_document(path), path.absolute().parent)
    options = options or {}
    stream_options = {key: options[key] for key in keys_of(*STREAM_GROUPS) if key in options}
    config = replace(
        config,
        daemon=build(DaemonSettings, {**vars(config.daemon), **options}),
        state=build(StateSettings, {**vars(config.state), **options}),
        notify=config.notify.overridden(options),
        defaults=merge([config.defaults, stream_options]),
        sources=(*config.sources, *(SourceEntry(source_from({"url": url})) for url in urls)),
    )
    if not config.sources:
        raise UserError(
            f"{path}: sources: expected at least one"
            if path
            else "nothing to watch: give a URL such as tcp://127.0.0.1:9000, or --config FILE"
        )
    if not path:
        config.resolve([])  # Here a mistake is an option's, and is spelled as one.
    _check(config)
    return config


def config_from(document: object, folder: Path) -> Config:
    top = mapping(document)
    refuse_unknown(top, [*keys_of(DaemonSettings, StateSettings), "budget", *_SECTIONS])
    own = {key: top[key] for key in keys_of(DaemonSettings) if key in top}
    daemon = DaemonSettings(**read_section(own, [DaemonSettings], folder))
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
    stored = {key: top[key] for key in keys_of(StateSettings) if key in top}
    state = StateSettings(**read_section(stored, [StateSettings], folder))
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
    stream_keys = keys_of(*STREAM_GROUPS)
    entries = []
    for number, item in enumerate(section or [], 1):
        with at(f"sources: entry {number}"):
            given = {"url": item} if isinstance(item, str) else mapping(item)
            settings = {key: value for key, value in given.items() if key in stream_keys}
            options = {key: value for key, value in given.items() if key not in stream_keys}
            source = _anchored_source(parse_entry(options), folder)
            source.check()
            entries.append(SourceEntry(source, read_section(settings, STREAM_GROUPS, folder)))
    return tuple(entries)


def _anchored_source(source: SourceModel, folder: Path) -> SourceModel:
    changes: dict[str, object] = {
        key: folder / value for key, value in source if isinstance(value, Path)
    }
    if source.url.scheme in _SCHEMES_WITH_PATHS and source.url.path:
        changes["url"] = replace(source.url, path=str(anchored(Path(source.url.path), folder)))
    return source.model_copy(update=changes)


def _check(config: Config) -> None:
    """Try the settings together, and load every baseline."""
    check_together(entry.source for entry in config.sources)
    config.notify.check_against(entry.source for entry in config.sources)
    config.state.check()
    for entry in config.sources:
        with at(f"settings for {entry.source.name}"):
            config.resolve([entry.layer])
    for name in config.streams:
        with at(f"streams: {name}"):
            config.settings_alone(name)
    if len(config.named_streams) > config.limits.streams:
        raise UserError("limits: streams: expected at least as many as are named")
