import re

import pytest

from rngwatch.cli.config_file import check_files, load_config
from rngwatch.support.errors import UserError

SOURCE = "sources: [tcp://127.0.0.1:9000]\n"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **options):
        (tmp_path / "config.yaml").write_text(text, encoding)
        return load_config(tmp_path / "config.yaml", (), options)

    return load


def test_the_most_specific_setting_wins(load):
    config = load(
        """
budget: 1e12
defaults: {silence_timeout: 5m, min_entropy: 0.5, depth: 3}
sources:
  - {url: "mqtt://127.0.0.1/rng/#", format: hex, depth: 4}
streams:
  rng/*: {depth: 5, hold: 1}
  rng/a: {depth: 6, learn: 1Mbit}
  0017:
""",
        hold=7.0,
        window=99,
    )
    layer = config.sources[0].layer
    a, b, other = (config.settings_for(layer, name) for name in ("rng/a", "rng/b", "other"))
    assert [each.analysis.depth for each in (a, b, other)] == [6, 5, 4]
    assert (a.analysis.min_entropy, a.analysis.learn, b.analysis.min_entropy) == (None, 10**6, 0.5)
    assert (a.analysis.budget, a.analysis.window, a.form.format) == (1e12, 99, "hex")
    assert (a.watch.silence_timeout, a.watch.hold, other.watch.hold) == (300, 1, 7)
    assert config.named_streams == ["rng/a", "0017"]


def test_relative_paths_start_at_the_file(load, tmp_path):
    config = load("password_file: word\ndefaults: {forward: pipe}\nsources: [capture.bin]")
    assert config.daemon.password_file == tmp_path / "word"
    assert config.defaults["forward"] == tmp_path / "pipe"
    assert config.sources[0].source.name == str(tmp_path / "capture.bin")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    text = SOURCE + "exact: yes\n"
    assert load(text.replace("\n", "\r\n"), encoding) == load(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SOURCE + "listn: :1", "listn: unknown key; did you mean listen?"),
        (SOURCE + "defaults: {field: top,secret}", "defaults: a key has no value; quote"),
        (SOURCE + "listen: nowhere", "listen: expected HOST:PORT"),
        (SOURCE + "budget: lots", "budget: expected a budget"),
        (SOURCE + "defaults: {depth: deep}", "defaults: depth: expected a whole number"),
        (SOURCE + "defaults: {depth: 17}", "depth: expected 0 to 16"),
        (SOURCE + "streams: {a: {hold: [1]}}", "streams: a: hold: expected one value"),
        (SOURCE + "streams: {a: {baseline: missing}}", "streams: a: "),
        (SOURCE + "limits: {streams: 0}", "limits: streams: expected 1 to"),
        (SOURCE + "keep_bytes: 1 KiB", "config.yaml: keep_bytes: needs a state folder"),
        (SOURCE + SOURCE, "line 2: duplicate key 'sources'"),
        (SOURCE + "defaults:\n\tdepth: 1", "line 3, column 1: not valid YAML: a tab"),
        ("budget:\u00a01e9\n" + SOURCE, "line 1: a non-breaking"),
        (SOURCE + "defaults:\n  depth:\u00a01", "line 3: a non-breaking"),
        (SOURCE + "defaults:\n\u00a0\u00a0depth: 1", "line 3: a non-breaking"),
        ("sources: tcp://:1", "sources: expected a list"),
        ("", "sources: expected at least one"),
        ("sources: [{url: 'mqtt://me:hunter2@host/a', colour: red}]", "entry 1: colour: unknown"),
        ("sources:\n- url: mqtt://host/a\n  password: *hunter2", "line 3"),
        ("sources:\n- url: mqtt://host/a\n  password: !hunter2 x", "line 3"),
        ("sources:\n- {url: 'mqtt://host/a', password:hunter2}", "entry 1"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is(load, text, message):
    with pytest.raises(UserError, match=re.escape(message)) as error:
        load(text)
    assert "hunter2" not in str(error.value)


def test_a_urls_query_may_hold_settings_for_its_streams():
    config = load_config(None, ["tcp://:9000?format=hex&name=a&silence-timeout=5m", "tcp://:9001"])
    first, second = (config.settings_for(entry.layer, "a") for entry in config.sources)
    assert (first.form.format, first.watch.silence_timeout) == ("hex", 300)
    assert (second.form.format, second.watch.silence_timeout) == (None, 60)


def test_a_config_file_is_not_taken_for_data(tmp_path):
    (path := tmp_path / "config.yaml").write_text(SOURCE)
    with pytest.raises(UserError, match="--config"):
        load_config(None, [str(path)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sources: ['mqtt://u@broker/a?password_file=lost']", "cannot read password_file"),
        ("sources: ['tls://:9000?cert_file=lost']", "cannot load cert_file"),
        (SOURCE + "notify: {mqtt: 'mqtts://broker/a?ca_file=lost'}", "mqtt: cannot load ca_file"),
        (SOURCE + "state: config.yaml", "expected a folder"),
        (SOURCE + "defaults: {forward: config.yaml}", "not a named pipe"),
        (SOURCE + "hold: 5s", "put it under defaults"),
        ("sources: [{url: 'tcp://:9000', fromat: hex}]", "did you mean format"),
    ],
)
def test_a_check_finds_what_would_fail_once_the_daemon_runs(load, text, message):
    with pytest.raises(UserError, match=message):
        check_files(load(text))
