"""rngwatch: watches hardware random number generators.

`check`, `entropy`, `assess` and `learn` do what the commands do; `Fleet` checks several inputs
together, and `Watch` a stream as it comes. Each name is imported at its first use, since numba is
slow to load.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rngwatch.analysis.alarms.alarm import Alarm, AlarmEvent
    from rngwatch.analysis.ctw.tree import ContextTree
    from rngwatch.api.assessing import assess
    from rngwatch.api.checking import Fleet, Watch, check
    from rngwatch.api.measuring import entropy, learn
    from rngwatch.batch.assess.text import AssessResult
    from rngwatch.batch.check import CheckResult
    from rngwatch.batch.learn import LearnedBaseline
    from rngwatch.config.fields import SettingError
    from rngwatch.entropy.report import EntropyResult
    from rngwatch.formats.input import members
    from rngwatch.support.errors import UserError

__all__ = [
    "Alarm",
    "AlarmEvent",
    "AssessResult",
    "CheckResult",
    "ContextTree",
    "EntropyResult",
    "Fleet",
    "LearnedBaseline",
    "SettingError",
    "UserError",
    "Watch",
    "assess",
    "check",
    "entropy",
    "learn",
    "members",
]

_MODULES = {
    "analysis.alarms.alarm": ("Alarm", "AlarmEvent"),
    "analysis.ctw.tree": ("ContextTree",),
    "api.assessing": ("assess",),
    "api.checking": ("Fleet", "Watch", "check"),
    "api.measuring": ("entropy", "learn"),
    "batch.assess.text": ("AssessResult",),
    "batch.check": ("CheckResult",),
    "batch.learn": ("LearnedBaseline",),
    "config.fields": ("SettingError",),
    "entropy.report": ("EntropyResult",),
    "formats.input": ("members",),
    "support.errors": ("UserError",),
}


class _Package(ModuleType):
    def __getattr__(self, name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the subpackage `entropy` would put it in the place of the function.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *__all__]


sys.modules[__name__].__class__ = _Package
