"""A whole configuration, checked and ready to run."""

import dataclasses
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from rngwatch.analysis.models.expectation import Expectation, expectation
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.daemon import DaemonSettings, Limits, WatchSettings
from rngwatch.config.fields import fields_by_key
from rngwatch.config.formats import FormatSettings
from rngwatch.config.notify import NotifySettings
from rngwatch.config.state import StateSettings
from rngwatch.sources.base import Source
from rngwatch.support.errors import UserError

Layer = Mapping[str, Any]
"""The stream settings that one place in the config gives, by key."""

STREAM_GROUPS = (AnalysisSettings, FormatSettings, WatchSettings)
STREAM_KEYS = tuple(fields_by_key(*STREAM_GROUPS))
_NO_EXPECTATION = dict.fromkeys(("min_entropy", "baseline", "learn"))


@dataclass(frozen=True)
class StreamSettings:
    """All the settings of one stream, and what they lead it to expect of its bits."""

    analysis: AnalysisSettings
    form: FormatSettings
    watch: WatchSettings
    expect: Expectation = field(compare=False)
    baseline_file: bytes | None = field(repr=False)
    """The baseline's bytes, so that a reload notices a new one under the old name."""

    def judges_like(self, other: "StreamSettings") -> bool:
        return dataclasses.replace(other, watch=self.watch) == self


@dataclass(frozen=True)
class SourceEntry:
    """A source, and the settings that it gives its streams."""

    source: Source
    layer: Layer = field(default_factory=dict)


@dataclass(frozen=True)
class Config:
    """All that the daemon is told by its file, its URLs and its options."""

    daemon: DaemonSettings = field(default_factory=DaemonSettings)
    limits: Limits = field(default_factory=Limits)
    defaults: Layer = field(default_factory=dict)
    sources: tuple[SourceEntry, ...] = ()
    streams: Mapping[str, Layer] = field(default_factory=dict)
    """Stream settings by name, or by a pattern with `*`."""
    state: StateSettings = field(default_factory=StateSettings)
    notify: NotifySettings = field(default_factory=NotifySettings)
    resolved: dict[frozenset[tuple[str, Any]], StreamSettings] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @cached_property
    def patterns(self) -> list[str]:
        return [key for key in self.streams if "*" in key]

    @cached_property
    def named_streams(self) -> list[str]:
        """The streams that are named in full, and so are expected to speak."""
        return [key for key in self.streams if "*" not in key]

    @cached_property
    def sources_by_name(self) -> dict[str, Source]:
        return {entry.source.name: entry.source for entry in self.sources}

    @property
    def layers(self) -> list[Layer]:
        return [self.defaults, *(entry.layer for entry in self.sources), *self.streams.values()]

    def layer_of(self, source: str) -> Layer:
        return next((entry.layer for entry in self.sources if entry.source.name == source), {})

    def lists(self, name: str) -> bool:
        """Return whether a name or a pattern under `streams` matches."""
        return name in self.streams or any(fnmatchcase(name, key) for key in self.patterns)

    def settings_for(self, source_layer: Layer, *names: str) -> StreamSettings:
        """Return the settings of a stream with these names, the most specific last."""
        keys = [key for key in self.patterns if any(fnmatchcase(name, key) for name in names)]
        keys += [name for name in names if name in self.streams]
        return self.resolve([source_layer, *(self.streams[key] for key in keys)])

    def settings_alone(self, name: str) -> StreamSettings:
        """Return the settings of a stream of unknown source, under the first source they fit."""
        *others, last = [entry.layer for entry in self.sources] or [{}]
        for layer in others:
            with suppress(UserError):
                return self.settings_for(layer, name)
        return self.settings_for(last, name)

    def resolve(self, layers: Iterable[Layer]) -> StreamSettings:
        """Return the defaults under these layers. Equal settings share one expectation."""
        values = merge([self.defaults, *layers])
        key = frozenset(values.items())
        if key not in self.resolved:
            analysis, form, watch = (build(group, values) for group in STREAM_GROUPS)
            expect, form = expectation(analysis, form)
            stored = analysis.baseline.read_bytes() if analysis.baseline else None
            self.resolved[key] = StreamSettings(analysis, form, watch, expect, stored)
        return self.resolved[key]


def merge(layers: Iterable[Layer]) -> dict[str, Any]:
    """Return the layers as one. Later ones win, and a new expectation replaces the old."""
    values: dict[str, Any] = {}
    for layer in layers:
        values |= {**_NO_EXPECTATION, **layer} if layer.keys() & _NO_EXPECTATION else layer
    return values


def build(group: Any, values: Layer) -> Any:
    """Return a `Settings` class's instance, from those of the values that are its own."""
    return group(**{key: values[key] for key in fields_by_key(group) if key in values})
