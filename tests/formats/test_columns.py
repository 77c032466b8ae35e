import pytest

from rngwatch.support.errors import UserError
from tests.formats.forms import fair, groups, lines, read, words

DATA = fair(3000)


def table(row, titles):
    rows = (row.format(at=at, byte=byte, wide=at % 7 * 256 + byte) for at, byte in enumerate(DATA))
    return "Bench run 12\n\n" + titles + "\n" + lines(rows)


@pytest.mark.parametrize(
    ("row", "titles"),
    [
        ("{at},{byte}", "index,value"),
        ('"{at}";"{byte}"', '"index";"Value"'),
        ("{at}\t{byte:02x}\tok", "index\tvalue\tstate"),
        ("  {at:6}   {byte:3}", "index value"),
        ('"May 1, 2024",{byte},21.5', "date,value,celsius"),
        ("1,5;{byte}", "time;value"),
    ],
)
@pytest.mark.parametrize("column", ["2", "value"])
@pytest.mark.parametrize("finite", [False, True])
def test_a_column_is_chosen_by_number_or_title(row, titles, column, finite):
    data, decoder = read(table(row, titles), 999, finite, column=column)
    assert data == DATA
    assert [position for position, _ in decoder.tally.first] == [1, 3]


def test_only_a_columns_low_bits_count_if_asked():
    text = table("{at} {wide}", "n reading")
    assert read(text, column="2", bits=8, mask=True)[0] == DATA
    with pytest.raises(UserError, match="--mask"):
        read(text, finite=True, column="2", bits=8)


@pytest.mark.parametrize("row", ["{at},{byte}", "{byte} {wide}", "7,{byte}", "{at:04x} {byte:02x}"])
@pytest.mark.parametrize("finite", [False, True])
def test_unlike_columns_are_not_mixed(row, finite):
    with pytest.raises(UserError, match="--column"):
        read(table(row, "x,y"), finite=finite)


@pytest.mark.parametrize(
    ("row", "column", "problem"),
    [
        ("{at},{byte}", "3", "no column 3"),
        ("{at},{byte}", "reading", "no column has the title"),
        ("{at};{wide:,}", "2", "thousands separators"),
    ],
)
def test_a_column_that_cannot_be_read_is_explained(row, column, problem):
    with pytest.raises(UserError, match=problem):
        read(table(row, "index,value"), finite=True, column=column)


def test_thousands_separators_are_not_taken_for_a_list():
    with pytest.raises(UserError, match="thousands separators"):
        read(lines(f'"{word:,}"' for word in words(DATA)), finite=True)
    assert read(lines(",".join(f"{b:03}" for b in row) for row in groups(DATA, 4)))[0] == DATA


@pytest.mark.parametrize("space", [" ", "\u00a0", "\u202f"])
def test_thousands_set_off_by_any_space_are_refused_and_not_skipped(space):
    rows = "".join(f"{n};{n * 37 % 1100:,}\n".replace(",", space) for n in range(400))
    with pytest.raises(UserError, match="thousands"):
        read(rows, finite=True, column="2")


@pytest.mark.parametrize(
    "row",
    [
        "t:{at} value:{byte} celsius:21.5",
        "Value={byte},other_value={wide}",
        "n: {at}, value: {byte} counts, peak: {wide}",
        "12:00:01.5 -> value={byte}us a={wide}",
        "x={wide}\tvalue = 0x{byte:02x}\tb=1",
        "x:{wide} value:{byte:02x} b:{at}",
        "x:{wide} value:{byte}",
    ],
)
@pytest.mark.parametrize("finite", [False, True])
def test_a_named_value_is_chosen_among_others(row, finite):
    data, decoder = read(table(row, "Ready"), 999, finite, column="value")
    assert data == DATA
    assert not decoder.tally.trouble()


@pytest.mark.parametrize(
    ("row", "name"),
    [
        ("seq={at} unit=7 value={byte}", "value"),
        ("value={byte} unit=7", "value"),
        ("rnd={byte} crc={wide}", "rnd"),
        ("rnd:{byte} ref:{wide}", "rnd"),
        ("t={at} adc={byte} temp=21", "adc"),
        ("2024-05-01T12:00:07 adc: {byte}", "adc"),
    ],
)
@pytest.mark.parametrize("finite", [False, True])
def test_the_value_that_is_plainly_the_data_is_read_and_named(row, name, finite):
    data, decoder = read(table(row, ""), finite=finite)
    assert data == DATA
    assert decoder.assumed.endswith(f" named {name}.")


@pytest.mark.parametrize("row", ["rnd=7 crc={:.2}", "rnd=7 id={}", "adc=7 req_id={}"])
def test_an_id_never_stands_in_for_stuck_data(row):
    text = lines(row.format(each.hex()) for each in groups(DATA, 16))
    assert set(read(text, finite=True)[0]) == {7}


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        ("adc=7 token={}", "adc (which never changes) or --column token"),
        ("rnd=7 blob={}", "rnd (which never changes) or --column blob"),
        ("rnd 0000 req {}", "2 (which never changes) or --column 4"),
        ("rnd 0000 req={}", "req"),
    ],
)
def test_a_refusal_lists_the_values_that_may_be_the_data(row, advice):
    with pytest.raises(UserError) as caught:
        read(lines(row.format(each.hex()) for each in groups(DATA, 16)), finite=True)
    assert str(caught.value).endswith(f"give --column {advice}")


def test_all_columns_that_are_not_one_stream_are_told_apart():
    with pytest.raises(UserError, match="one stream; give --column 2 or --column 3"):
        read(table("{at}.0e-9,{byte},{wide}", "t,a,b"), finite=True, column="all")


@pytest.mark.parametrize("column", ["2", "CH1"])
@pytest.mark.parametrize("step", [7, None])
def test_settings_above_the_titles_are_not_data(column, step):
    header = "Source,CH1\nRecord Length,200\nProbe,10\n,\nTIME,CH1\ns,V"
    assert read(table("{at}.0e-6,{byte}", header), step, column=column)[0] == DATA


def test_decimal_commas_are_not_taken_for_two_columns():
    with pytest.raises(UserError, match="decimal commas"):
        read(lines(f"{word / 2**32:.6f}".replace(".", ",") for word in words(DATA)), finite=True)


@pytest.mark.parametrize("status", ["temperature = 21.53125", "cpm=144 dose=1"])
def test_values_on_other_lines_do_not_compete_with_the_data(status):
    rows = (f"rnd: {a}\nrnd: {b}\n{status}" for a, b in groups(DATA, 2))
    assert read(lines(rows), finite=True)[0] == DATA
