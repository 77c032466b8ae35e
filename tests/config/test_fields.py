from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rngwatch.cli.config_file import config_from, load_config
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.daemon import DaemonSettings, Limits, WatchSettings
from rngwatch.config.fields import SettingError
from rngwatch.config.formats import FormatSettings
from rngwatch.support.errors import UserError


@pytest.mark.parametrize(
    ("group", "key", "given", "value"),
    [
        (AnalysisSettings, "budget", "100 years at 10 Mbit/s", 3.15576e16),
        (AnalysisSettings, "budget", 10**12, 1e12),
        (AnalysisSettings, "baseline", "path", Path("path")),
        (AnalysisSettings, "baseline", "~/path", Path.home() / "path"),
        (AnalysisSettings, "learn", "1 MB", 8_000_000),
        (AnalysisSettings, "min_entropy", np.float32(0.1), 0.1),
        (AnalysisSettings, "min_entropy", 4, 4.0),
        (FormatSettings, "bits", np.int64(8), 8),
        (FormatSettings, "bits", " 8 ", 8),
        (FormatSettings, "bits", 8.0, 8),
        (FormatSettings, "column", 2, "2"),
        (FormatSettings, "format", "B64", "base64"),
        (FormatSettings, "format", "auto", None),
        (DaemonSettings, "exact", np.True_, True),
        (DaemonSettings, "exact", "no", False),
        (DaemonSettings, "listen", 9000, "9000"),
        (Limits, "message_size", "1KiB", 1024),
        (WatchSettings, "hold", "2m", 120.0),
    ],
)
def test_text_and_python_values_become_the_fields_type(group, key, given, value):
    settings = group(**{key: given})
    assert (getattr(settings, key), type(getattr(settings, key))) == (value, type(value))
    assert replace(settings) == settings


@pytest.mark.parametrize(
    ("group", "key", "given", "problem"),
    [
        (FormatSettings, "bits", "x", "expected a whole number"),
        (FormatSettings, "bits", True, "expected a whole number"),
        (FormatSettings, "bits", 7.5, "expected a whole number"),
        (FormatSettings, "bits", "9" * 400, "expected a whole number"),
        (FormatSettings, "bits", 65, "expected 1 to 64, not 65"),
        (FormatSettings, "mask", 2, "expected true or false"),
        (FormatSettings, "field", True, "expected text"),
        (AnalysisSettings, "depth", None, "expected one value"),
        (AnalysisSettings, "budget", np.arange(9), "expected one value"),
        (AnalysisSettings, "budget", True, "expected a budget"),
        (AnalysisSettings, "min_entropy", "0,5", "expected a number, with a point"),
        (AnalysisSettings, "min_entropy", float("nan"), "expected 0.001 to 16"),
        (AnalysisSettings, "baseline", 3, "expected a path"),
        (AnalysisSettings, "baseline", "a\0", "expected a path"),
        (WatchSettings, "hold", -1, "expected a duration"),
    ],
)
def test_a_wrong_value_names_its_key(group, key, given, problem):
    with pytest.raises(SettingError, match=f"^{key}: {problem}") as raised:
        group(**{key: given})
    assert raised.value.key == key


@pytest.mark.parametrize(("key", "text"), [("depth", "17"), ("depth", "x"), ("budget", "lots")])
def test_a_keyword_a_file_and_a_query_give_one_message(key, text):
    with pytest.raises(SettingError) as keyword:
        AnalysisSettings(**{key: text})
    with pytest.raises(UserError) as file:
        config_from({"defaults": {key: text}}, Path())
    with pytest.raises(UserError) as query:
        load_config(None, [f"tcp://:9000?{key}={text}"])
    assert (str(file.value), str(query.value)) == (f"defaults: {keyword.value}", str(keyword.value))
