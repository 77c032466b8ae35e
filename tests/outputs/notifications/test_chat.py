import re

import pytest

from rngwatch.outputs.notifications.chat import inert, message


def told(stream, event="opened", **fields):
    return {
        "host": "lab",
        "incident": stream,
        "stream": stream,
        "event": event,
        "active": event in ("opened", "escalated", "reopened"),
        "kind": "silence",
        "severity": "critical",
        "summary": "no data",
        **fields,
    }


@pytest.mark.parametrize(
    ("name", "live"),
    [
        ("@everyone <@&1> <users/all> <at>a</at> <!here> #general", "[@<>#]"),
        ("[a](b) **c** __d__ _e_ ~~f~~ ||g|| `h` &lt; \\", r"[][*_~|`&\\]"),
        ("https://a.example www.b.example c.рф mailto:d :smile: :100:x", r"[.:]\S"),
        ("192.0.2.1/a 192.0.2.1:80/b", r"192\.0\.2\.1"),
        ("a\nb\rc\u2028d\u202ee", "[\n\r\u2028\u202e]"),
    ],
)
def test_a_name_stays_text(name, live):
    assert re.search(live, name) and not re.search(live, inert(name))


@pytest.mark.parametrize("text", ["/dev/serial/by-id/usb-A_1", "10.0.0.1:80", "51.0% (was: 50%)."])
def test_plain_text_is_left_alone(text):
    assert inert(text) == text


@pytest.mark.parametrize("room", [250, 400, 1500])
def test_a_burst_fits_and_hides_no_other_alarm(room):
    payloads = [told(f"rack-1/slot-{n}") for n in range(500)]
    payloads += [told("x", "cleared"), told("y", kind="quality", summary="stuck")]
    title, body, severity = message(payloads, room)
    assert (title, severity) == ("rngwatch on lab: 501 alarms raised, 1 alarm ended", "critical")
    assert len(title) + len(body) <= room
    quality, silence, cleared = body.split("\n\n")
    assert quality == "“y”: quality alarm opened (critical): stuck"
    listed = silence.count("“")
    assert silence.startswith("500 streams: silence alarm opened (critical): no data: “rack-1/")
    assert silence.endswith(f" and {500 - listed} more")
    assert cleared.startswith("“x”: silence alarm cleared")


def test_what_came_and_went_is_told_and_is_no_all_clear_for_what_followed():
    payloads = [told("a"), told("a", "cleared"), told("a", incident="2", severity="warning")]
    assert message(payloads[:2], 999)[1:] == (
        "“a”: silence alarm opened and cleared (critical): no data",
        None,
    )
    _, body, severity = message(payloads, 999)
    assert severity == "warning" and "opened and cleared earlier (critical)" in body


def test_a_single_alarm_keeps_its_sentence_however_little_room_there_is():
    assert message([told("a")], 10).body.endswith("no data")
