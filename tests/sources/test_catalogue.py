import pytest
from hypothesis import given
from hypothesis import strategies as st

from rngwatch.sources.catalogue import SCHEMES, check_together
from rngwatch.support.errors import UserError
from tests.sources.recording import source


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("tcp://:9000", "tcp://127.0.0.1:9000"),
        (" TCP://[::1]:9000/ ", "tcp://[::1]:9000"),
        ("mqtt://ann:s3#c@ret@broker/rng/+/#?qos=0", "mqtt://broker/rng/+/#"),
        ("mqtt://broker:1884//rng/%23", "mqtt://broker:1884//rng/#"),
        ("nats://s3cret@broker/rng.>", "nats://broker/rng.>"),
        ("exec:TOKEN=s3cret curl -u ann:s3cret 'h?a=1'?shell=true", "exec:curl"),
        ("/dev/ttyACM0?baud=9600", "/dev/ttyACM0"),
        ("what?.bin", "what?.bin"),
        ("-?name=piped", "stdin"),
    ],
)
def test_names_hold_no_credentials(url, name):
    assert source(url).name == name


def test_options_are_the_same_in_the_url_and_beside_it():
    inline = source("mqtt://broker/a?qos=0&max-message=1KiB&name=7")
    assert inline == source("mqtt://broker/a", qos=0, max_message=1024, name=7)
    assert inline != source("mqtt://broker/a", qos=1, max_message=1024, name=7)
    assert source("mqtt://ann:old@broker/a") != source("mqtt://ann:new@broker/a")


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("", "expected a path"),
        ("http://host:1", "no source has the scheme http"),
        ("localhost:9000", "tcp://"),
        ("tcp://host", "with a port"),
        ("tcp://host:99999", "1 to 65535"),
        ("tcp://host:1?baud=3", "baud: unknown key"),
        ("tcp://host:1?max_connections=s3cret", "max_connections"),
        ("tls://host:1", "needs cert_file"),
        ("mqtt://ann:s3cret@host", "expected a topic"),
        ("mqtt://ann:s3cret/x@host/a", "%2F"),
        ("mqtt://ann:1/s3cret@host/a", "%2F"),
        ("mqtt://ann:1?s3cret@host/a", "%3F"),
        ("mqtt://host/a?password=s3cret", "password_file"),
        ("mqtt://:s3cret@host/a", "needs a username"),
        ("mqtt://host/$share/group/a", "shared subscription"),
        ("mqtt://host/a#", "whole level"),
        ("mqtt://host/#/a", "comes last"),
        ("mqtt://host/+?name=a", "single topic"),
        ("mqtt://host/a?qos=1&qos=2", "twice"),
        ("nats://host/a..b", "empty levels"),
        ("exec:cat s3cret | head", "shell=true"),
        ("exec:cat 's3cret", "quotation mark"),
        ("/dev/hwrng?rate=fast", "expected a rate"),
        ("/dev", "is a folder"),
        ("simulate://lag7", "lag7-1e-2"),
    ],
)
def test_mistakes_are_named_without_secrets(url, problem):
    with pytest.raises(UserError) as raised:
        source(url)
    assert problem in str(raised.value)
    assert "s3cret" not in str(raised.value)


@given(st.sampled_from(["", *SCHEMES]), st.text("a1:/@?#&=%[].'\\ -+\0é\udc80") | st.text())
def test_any_url_gives_a_source_or_a_clear_error(scheme, rest):
    try:
        made = source(f"{scheme}://{rest}" if scheme else rest)
    except UserError:
        return
    check_together([made])
    assert made.name


@pytest.mark.parametrize(
    ("first", "second", "problem"),
    [
        ("mqtt://localhost/rng/#", "mqtt://127.0.0.1:1883/rng", "overlap"),
        ("mqtt://h/+/a", "mqtt://h/b/+", "overlap"),
        ("mqtt://h/a/+", "mqtt://h/a/b/c", None),
        ("mqtt://h/a/#", "mqtt://h/b/#", None),
        ("mqtt://h/#", "mqtt://other/#", None),
        ("mqtt://h/#", "mqtt://h/$aws/things/#", None),
        ("mqtt://h/$dev/a", "mqtt://h/+/a", None),
        ("mqtt://h/$dev/#", "mqtt://h/$dev/+", "overlap"),
        ("mqtt://h/a/#", "mqtt://h/a/$b", "overlap"),
        ("nats://h/>", "nats://h/$dev.a", "overlap"),
        ("mqtt://h/a?client_id=x", "mqtt://h/b?client_id=x", "client_id"),
        ("nats://h/a.>", "nats://h/*.b", "overlap"),
        ("nats://h/a.>", "nats://h/a", None),
        ("tcp://0.0.0.0:1", "tls://:1?cert_file=a", "same port"),
        ("udp://localhost:1", "udp://:1", "same port"),
        ("tcp://:1", "udp://:1", None),
        ("/dev/ttyUSB0", "serial:///dev/../dev/ttyUSB0", "both use /dev/ttyUSB0"),
        ("-", "-?name=b", "standard input"),
        ("tcp://:1?name=a", "tcp://:2?name=a", "the name a"),
        ("simulate://fair", "simulate://fair?seed=1", "`name`"),
        ("simulate://fair?name=a", "simulate://fair?name=b", None),
    ],
)
def test_sources_that_cannot_run_together(first, second, problem):
    sources = [source(first), source(second)]
    if problem:
        with pytest.raises(UserError, match=problem):
            check_together(sources)
    else:
        check_together(sources)
