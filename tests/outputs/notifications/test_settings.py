import sys

import pytest

from rngwatch.cli.config_file import load_config
from rngwatch.support.errors import UserError


def load(tmp_path, notify, **options):
    path = tmp_path / "config.yaml"
    path.write_text(f"sources: ['mqtt://127.0.0.1/rng/1?client_id=me']\nnotify: {notify}\n")
    return load_config(path, options=options).notify


def test_receivers_are_named_by_their_place_unless_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK", "https://127.0.0.1/b")
    notify = load(
        tmp_path,
        "{webhook: [http://127.0.0.1/a, {url_env: HOOK}, {name: pager, url: http://127.0.0.1}],"
        " mqtt: mqtt://127.0.0.1/alarms, json_logs: yes, settle: 2m}",
    )
    assert list(notify.receivers) == ["webhook", "webhook-2", "pager", "mqtt"]
    assert (notify.json_logs, notify.settle) == (True, 120)


def test_options_override_the_file(tmp_path):
    options = {"webhook": "http://127.0.0.1/b", "notify_mqtt": "mqtt://127.0.0.1/c"}
    notify = load(tmp_path, "{webhook: http://127.0.0.1/a, json_logs: true}", **options)
    assert notify.receivers["webhook"].url.endswith("/b")
    assert (notify.topics["mqtt"].topic, notify.json_logs) == ("c", True)


@pytest.mark.parametrize(
    ("notify", "message"),
    [
        ("{webhooks: http://127.0.0.1/hunter2}", "did you mean webhook"),
        ("{webhook: ftp://127.0.0.1/hunter2}", "webhook: expected a URL"),
        ("{webhook: 'http://127.0.0.1:hunter2'}", "webhook: expected a URL"),
        ("{webhook: [[hunter2]]}", "entry 1: expected a mapping"),
        ("{webhook: {url:http://127.0.0.1/hunter2}}", "url: expected a space after the colon"),
        ("{webhook: {url_env: hunter2}}", "is not set"),
        ("{webhook: {url_file: hunter2}}", "cannot read url_file"),
        ("{webhook: {timeout: 3}}", "expected one of url"),
        ("{webhook: {url: http://127.0.0.1, timeout: soon}}", "timeout"),
        ("{webhook: {url: http://127.0.0.1, headers: {Key:hunter2}}}", "headers"),
        ('{webhook: {url: http://127.0.0.1, headers: {Key: "a\\nhunter2"}}}', "line break"),
        ("{webhook: {url: 'http://a:hunter2@[::1]', headers: {authorization: b}}}", "one login"),
        ("{webhook: [http://127.0.0.1, {name: webhook, url: http://127.0.0.1}]}", "no two alike"),
        ("{apprise: hunter2}", "apprise: expected a URL that Apprise takes"),
        ("{apprise: [discord://hunter2]}", "entry 1: expected a URL that Apprise takes"),
        ("{apprise: https://127.0.0.1/hunter2}", "expected a URL that Apprise takes"),
        ("{apprise: 'pagerduty://a@b?region=hunter2'}", "expected a URL that Apprise takes"),
        ("{apprise: {url_env: hunter2}}", "is not set"),
        ("{apprise: {gather: 1s}}", "expected one of url"),
        ("{apprise: {url: json://127.0.0.1/hunter2, gather: soon}}", "gather"),
        ("{mqtt: http://127.0.0.1/hunter2}", "expected a URL such as mqtt"),
        ("{mqtt: 'mqtt://a:hunter2@127.0.0.1/alarms/#'}", "expected one topic"),
        ("{mqtt: 'mqtt://127.0.0.1/alarms?qos=0'}", "qos"),
        ("{mqtt: mqtt://127.0.0.1/rng/1}", "its topic is also watched"),
        ("{mqtt: {url: mqtt://127.0.0.1/alarms, client_id: me}}", "its client_id is also"),
    ],
)
def test_a_mistake_names_its_key_and_no_secret(tmp_path, caplog, notify, message):
    with pytest.raises(UserError, match=f"notify: .*{message}") as error:
        load(tmp_path, notify)
    assert "hunter2" not in str(error.value).replace(str(tmp_path), "") + caplog.text


def test_without_the_extra_only_a_config_that_uses_it_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert load(tmp_path, "{webhook: http://127.0.0.1}").receivers
    with pytest.raises(UserError, match=r"notify: apprise: .*pip install '\.\[apprise\]'"):
        load(tmp_path, "{apprise: json://127.0.0.1}")
