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
from rngwatch.config.formats import FormatSettings
from rngwatch.config.notify import NotifySettings
from rngwatch.config.state import StateSettings
from rngwatch.sources.base import Source
from rngwatch.support.errors import UserError

Layer = Mapping[str, Any]
"""The stream settings that one place in the config gives, by key."""

STREAM_GROUPS = (AnalysisSettings, FormatSettings, WatchSettings)
_NO_EXPECTATION = dict.fromkeys(("min_entropy", "baseline", "learn"))


@dataclass(frozen=True)
class StreamSettings:
    analysis: AnalysisSettings
    form: FormatSettings
    watch: WatchSettings
    expect: Expectation = field(compare=False)
    baseline_file: bytes | None = field(repr=False)
    """So that a reload notices a new baseline under the old name."""

    def judges_like(self, other: "StreamSettings") -> bool:
        return dataclasses.replace(other, watch=self.watch) == self


@dataclass(frozen=True)
class SourceEntry:
    source: Source
    layer: Layer = field(default_factory=dict)


@dataclass(frozen=True)
class Config:
    daemon: DaemonSettings = field(default_factory=DaemonSettings)
    limits: Limits = field(default_factory=Limits)
    defaults: Layer = field(default_factory=dict)
    sources: tuple[SourceEntry, ...] = ()
    streams: Mapping[str, Layer] = field(default_factory=dict)
    """By name, or by a pattern with `*`."""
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
        """Those that are expected to speak."""
        return [key for key in self.streams if "*" not in key]

    @property
    def layers(self) -> list[Layer]:
        return [self.defaults, *(entry.layer for entry in self.sources), *self.streams.values()]

    def settings_for(self, source_layer: Layer, *names: str) -> StreamSettings:
        """Of a stream that goes by these names, the most specific last. Raises UserError."""
        keys = [key for key in self.patterns if any(fnmatchcase(name, key) for name in names)]
        keys += [name for name in names if name in self.streams]
        return self.resolve([source_layer, *(self.streams[key] for key in keys)])

    def settings_alone(self, name: str) -> StreamSettings:
        """Of a stream whose source is not known yet: under the first one that they fit."""
        *others, last = [entry.layer for entry in self.sources] or [{}]
        for layer in others:
            with suppress(UserError):
                return self.settings_for(layer, name)
        return self.settings_for(last, name)

    def resolve(self, layers: Iterable[Layer]) -> StreamSettings:
        """The defaults under these layers. Streams with equal settings share one expectation."""
        values = merge([self.defaults, *layers])
        key = frozenset(values.items())
        if key not in self.resolved:
            analysis, form, watch = (build(group, values) for group in STREAM_GROUPS)
            expect = expectation(analysis, form.bits)
            stored = analysis.baseline.read_bytes() if analysis.baseline else None
            self.resolved[key] = StreamSettings(analysis, form, watch, expect, stored)
        return self.resolved[key]


def merge(layers: Iterable[Layer]) -> dict[str, Any]:
    """Later layers win. One that says what to expect replaces what was expected before."""
    values: dict[str, Any] = {}
    for layer in layers:
        values |= {**_NO_EXPECTATION, **layer} if layer.keys() & _NO_EXPECTATION else layer
    return values


def keys_of(*groups: Any) -> list[str]:
    return [field.name for group in groups for field in dataclasses.fields(group)]


def build(group: Any, values: Layer) -> Any:
    """A settings dataclass, from those of the values that are its own."""
    return group(**{key: values[key] for key in keys_of(group) if key in values})
