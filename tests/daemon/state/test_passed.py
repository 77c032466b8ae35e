from rngwatch.daemon.state.passed import LEAST_NATS, PassedMessages
from rngwatch.formats.sequence import REMEMBERED


def opened(folder, stream="a"):
    return PassedMessages(folder, stream, b"key")


def test_the_latest_messages_are_known_to_the_next_run_however_often_the_ring_wraps(tmp_path):
    count = 0
    for more in 5, REMEMBERED - 5, 1, 1, REMEMBERED + 7:
        passed = opened(tmp_path)
        for message in range(count, count := count + more):
            passed.take(message, LEAST_NATS)
        known = [*filter(opened(tmp_path).had, range(count + 1))]
        assert known == [*range(count)][-REMEMBERED:]
    assert not opened(tmp_path, "b").had(count - 1)


def test_a_message_that_could_be_guessed_leaves_no_fingerprint(tmp_path):
    opened(tmp_path).take(1, LEAST_NATS - 1)
    (file,) = tmp_path.iterdir()
    assert not any(file.read_bytes()) and file.stat().st_mode & 0o777 == 0o600


def test_short_messages_are_known_by_their_runs_from_wherever_a_resend_begins(tmp_path):
    def unpassed(*messages):
        passed, found = opened(tmp_path), []
        for message in messages:
            if message is None:
                passed.note_break()
            elif not passed.take(message, LEAST_NATS / 3.5):
                found.append(message)
        return found

    assert unpassed(*range(20)) == [*range(20)]
    assert unpassed(*range(9, 25)) == [*range(20, 25)]
    assert unpassed(*range(30, 35), None, *range(25)) == [33, 34]
