"""`check` and a running daemon come to the same result on the same bytes."""

import json
import random

import pytest

from rngwatch.analysis.models.fair import Fair
from rngwatch.batch.check import Checker
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.formats import FormatSettings
from rngwatch.formats.input import Input
from rngwatch.simulation.catalogue import stream
from tests.formats.forms import FORMS, b64, fair, groups, lines
from tests.running import daemon_running

SIZE = 48 * 1500  # a little more than a pass needs
# With a line's end, since a connection that closes without one may have cut its last word.
WRITERS = {name: lambda d, write=write: f"{write(d)}\n".encode() for name, write in FORMS.items()}
WRITERS["binary"] = bytes
LAYOUTS = {
    "lines": lambda records: lines(map(json.dumps, records)),
    "array": lambda records: json.dumps(records, indent=1),
    "array, one a line": lambda records: "[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n",
    "documents": lambda records: lines(json.dumps(each, indent=1) for each in records),
}
RECORD_FORMS = [(4, bytes.hex), (8, list), (32, bytes.hex), (32, b64)]
RESTARTS = ("transport", "warning", "restart")


@pytest.fixture
def both(tmp_path):
    async def judge(data, seed=0):
        """The result of `check`, and the final status of each stream of a daemon."""
        path = tmp_path / "input"
        path.write_bytes(data)
        checker = Checker(AnalysisSettings(), Fair(), exact=False)
        result = checker.check(Input(path, FormatSettings()), lambda *_: None)
        rng = random.Random(seed)
        async with daemon_running() as running:
            connection, at = running.intake.connect("unit-7"), 0
            while at < len(data):
                size = rng.choice([7, 300, 5000, 60_000])
                await connection.send(data[at : at + size])
                at += size
            connection.close()
            await running.intake.drained()
        return result, *(running.daemon.status(each.name) for each in running.intake.streams())

    return judge


def severities(alarms):
    return {alarm.severity for alarm in alarms if alarm.kind == "quality"}


def alarms_of(status):
    return [incident.alarm for incident in status.active]


def faulty(rng):
    start = fair(SIZE // 2, rng.randrange(2**32))
    endings = [stream("bias-5e-2", 4 * SIZE), start, start[-1:] * len(start)]
    return start + bytes(rng.choice(endings))


def as_records(messages, encode=bytes.hex, device="unit-7"):
    return [{"device": device, "seq": number, "data": encode(data)} for number, data in messages]


def delivered(blocks, rng, mishaps):
    """The blocks with numbers, after so many things have gone wrong on the way."""
    places = rng.sample(range(100, len(blocks), 20), mishaps)
    due = {at: ("resent", "lost", "late", "still", "restart")[n % 5] for n, at in enumerate(places)}
    messages, number, standing = [], 1000, 0
    for at, block in enumerate(blocks):
        match due.get(at):
            case "resent":
                messages += messages[-rng.randint(1, 5) :]
            case "lost":
                number += rng.randint(1, 9)
            case "late":
                messages[-2:] = messages[:-3:-1]
            case "still":
                standing = rng.randint(1, 9)
            case "restart":
                number = rng.choice([0, number - 5])
        number, standing = number + (not standing), max(0, standing - 1)
        messages.append((number, block))
    return messages


@pytest.mark.parametrize("healthy", [True, False])
@pytest.mark.parametrize("form", WRITERS)
async def test_every_format(both, form, healthy):
    rng = random.Random(form)
    data = fair(SIZE, rng.randrange(2**32)) if healthy else faulty(rng)
    result, status = await both(WRITERS[form](data), form)
    assert result.bits == status.progress.bits == 8 * SIZE
    assert severities(result.alarms) == severities(alarms_of(status))
    assert (result.verdict, status.state) == (("pass", "healthy") if healthy else ("fail", "alarm"))


@pytest.mark.parametrize(
    ("layout", "size", "healthy"),
    [
        (layout, size, (size == 4) == (at % 2 == 0))  # every pair of values occurs
        for at, layout in enumerate(LAYOUTS)
        for size in (4, 48)
    ],
)
async def test_numbered_records_with_mishaps(both, layout, size, healthy):
    rng = random.Random(f"{layout} {size}")
    data = fair(SIZE, rng.randrange(2**32)) if healthy else faulty(rng)
    messages = delivered(groups(data, size), rng, mishaps=10)
    encode = rng.choice([bytes.hex, list, b64] if size > 16 else [bytes.hex, list])
    result, status = await both(LAYOUTS[layout](as_records(messages, encode)).encode(), layout)
    restarts = status.transport_events["restart"]
    assert status.progress.bits == result.bits
    assert severities(result.alarms) == severities(alarms_of(status))
    all_judged = size > 4  # A short record under an old number is skipped.
    assert result.verdict == (("pass" if all_judged else "inconclusive") if healthy else "fail")
    assert f"{restarts} restarts" in result.notes[-1]
    assert {"duplicate", "reordered"} <= set(status.transport_events)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("sent", "again"), [(40, 40), (1000, 257), (1400, 1300)])
async def test_a_long_resend_is_no_fault_of_the_bits(both, layout, sent, again):
    messages = list(enumerate(groups(fair(SIZE), 48)))
    records = as_records(messages[:sent] + messages[sent - again :])
    result, status = await both(LAYOUTS[layout](records).encode())
    assert result.bits == status.progress.bits == 8 * SIZE
    assert severities(result.alarms) == severities(alarms_of(status)) == set()


async def test_a_short_banner_is_left_out(both):
    result, status = await both(b"TRNG ready\r\n" + fair(SIZE))
    assert result.bits == status.progress.bits == 8 * SIZE


async def test_a_last_record_that_keeps_coming_is_a_stuck_generator(both):
    messages = list(enumerate(groups(fair(5000 * 32), 32)))
    result, status = await both(
        LAYOUTS["lines"](as_records(messages + messages[-1:] * 200)).encode()
    )
    assert result.bits == status.progress.bits == (5200 - 3) * 256
    assert severities(result.alarms) == severities(alarms_of(status)) == {"critical"}


def found(alarms):
    return sorted((alarm.kind, alarm.severity, alarm.predictor) for alarm in alarms)


async def test_one_number_for_sixteen_records_is_no_fault_of_the_bits(both):
    messages = [(at // 16, byte) for at, byte in enumerate(fair(2**13))]
    result, status = await both(LAYOUTS["lines"](as_records(messages, int)).encode())
    assert (result.bits, found(result.alarms)) == (8 * 2**13, [])
    assert status.progress.bits == 8 * 2**13 * 13 // 16
    assert (status.state, [a.kind for a in alarms_of(status)]) == ("unchecked", ["transport"])


def sharing_numbers(size, encode, group, first):
    """240 records, of which the third is stuck."""
    blocks = groups(fair(size * 240), size)
    blocks[2] = bytes(size)
    messages = [(first + at // group, block) for at, block in enumerate(blocks)]
    return LAYOUTS["lines"](as_records(messages, encode)).encode()


@pytest.mark.parametrize("first", [0, 1, 1000])
@pytest.mark.parametrize("group", [2, 3])
@pytest.mark.parametrize(("size", "encode"), RECORD_FORMS)
async def test_records_that_share_numbers_from_the_start(both, size, encode, group, first):
    result, status = await both(sharing_numbers(size, encode, group, first), group)
    assert result.bits == status.progress.bits
    assert (result.bits == 8 * size * 240) == (size >= 8)
    assert found(result.alarms) == found(alarms_of(status))
    assert RESTARTS in found(result.alarms)
    assert severities(result.alarms) == ({"critical"} if size == 32 else set())


@pytest.mark.parametrize("first", [0, 1, 1000])
@pytest.mark.parametrize("group", [5, 16])
@pytest.mark.parametrize(("size", "encode"), RECORD_FORMS)
async def test_only_check_can_see_that_numbers_count_batches(both, size, encode, group, first):
    result, status = await both(sharing_numbers(size, encode, group, first), group)
    assert result.bits == 8 * size * 240
    assert "count batches" in str(result)
    skipped = 3 * 240 // group if size < 8 else 0
    assert status.progress.bits == 8 * size * (240 - skipped)
    assert found(alarms_of(status)) == [*found(result.alarms), RESTARTS]
    assert status.state == ("alarm" if size == 32 else "unchecked")
    assert severities(result.alarms) == ({"critical"} if size == 32 else set())


async def test_devices_that_take_turns_and_share_numbers(both):
    blocks = groups(fair(32 * 400), 32)
    records = [
        {"device": f"unit-{at % 2}", "seq": at // 8, "data": block.hex()}
        for at, block in enumerate(blocks)
    ]
    result, *statuses = await both(LAYOUTS["lines"](records).encode())
    assert result.bits == sum(each.progress.bits for each in statuses) == 400 * 256


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_lasting_loss_is_neither_a_pass_nor_healthy(both, layout):
    messages = [(2 * at, block) for at, block in enumerate(groups(fair(SIZE), 48))]
    result, status = await both(LAYOUTS[layout](as_records(messages)).encode())
    assert (result.verdict, status.state) == ("inconclusive", "unchecked")
    assert [a.predictor for a in result.alarms] == ["gap"]
    assert str(result).count("lost records") == 1


async def test_devices_that_share_a_file_keep_their_own_counters(both):
    first, second = (
        as_records(enumerate(groups(fair(SIZE, seed), 48), 700 * seed), device=f"unit-{seed}")
        for seed in (1, 2)
    )
    records = [each for pair in zip(first, second, strict=True) for each in pair]
    result, *statuses = await both(LAYOUTS["lines"](records).encode())
    assert (result.verdict, result.bits, result.alarms) == ("inconclusive", 16 * SIZE, [])
    assert "records apart" in result.reason and "sequence" not in str(result)
    assert [(each.state, each.progress.bits) for each in statuses] == [("healthy", 8 * SIZE)] * 2


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_a_restart_into_the_same_output_fails(both, layout):
    boot = list(enumerate(groups(fair(SIZE), 48)))
    result, status = await both(LAYOUTS[layout](as_records(boot + boot[:300])).encode())
    assert result.verdict == "fail"
    assert "boot" in [alarm.predictor for alarm in alarms_of(status)]
