"""The real output of the programs that write dumps is read as the bytes that they were given."""

import lzma
import struct
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.input import Input
from rngwatch.support.errors import UserError
from tests.formats.forms import b64, fair, groups, lines, read, read_messages
from tests.programs import find_program

DATA = fair(4096)
FOLDED = DATA[:960] + bytes(1920) + DATA[960:1920] + b"A" * 960 + DATA[:99]
PACKAGES = {"xxd": "xxd", "hexdump": "bsdextrautils", "od": "coreutils"}
COMMANDS = [
    *(f"xxd {o}" for o in ["", "-a", "-u -g1", "-g4", "-g0", "-g3", "-c32", "-c8 -g8", "-b"]),
    *(f"xxd {o}" for o in ["-e", "-e -g2", "-d", "-o 4294967000", "-c1"]),
    *(f"hexdump {o}" for o in ["", "-v", "-C", "-x", "-d", "-o", "-b"]),
    *(f"od {o}" for o in ["", "-x", "-d", "-b", "-tx1", "-tx1z -Ax", "-tx4 -Ad", "-tx8 -w32"]),
    *(f"od {o}" for o in ["-tu1", "-td1", "-td2 -Ax", "-tu4", "-td8", "-to4", "-tx1 -w4", "-w2"]),
]


def dumped(command, data):
    name, *options = command.split()
    program = find_program(name, PACKAGES[name])
    return subprocess.run([program, *options], input=data, capture_output=True).stdout


def xxd(data, start=0):
    return [
        f"{start + 16 * n:08x}: {row.hex(' ', 2):39}  ." for n, row in enumerate(groups(data, 16))
    ]


def record(kind, address, data):
    body = bytes([len(data), address >> 8, address & 255, kind]) + data
    return ":" + (body + bytes([-sum(body) & 255])).hex().upper()


def pieces(text):
    """The bytes between the gaps."""
    source, found = Input(text.encode(), FormatSettings()), [b""]
    source.on_break = lambda _: found.append(b"")
    for packed in source:
        found[-1] += packed
    return found, source


@pytest.mark.parametrize("command", COMMANDS)
def test_real_dumps(command):
    for data, finite in [(DATA, True), (FOLDED, True), (FOLDED, False), (DATA[:71], True)]:
        found, decoder = read(dumped(command, data), 500, finite)
        assert found == data
        assert (decoder.tally.describe(), decoder.doubt) == (None, None)
        assert "dump" in decoder.assumed


@pytest.mark.parametrize("command", ["xxd", "xxd -a", "hexdump", "hexdump -C", "od", "od -tu1"])
@pytest.mark.parametrize("byte", [b"\0", b"U", b"\xff"])
def test_a_dump_of_a_stuck_generator_gives_stuck_bits(command, byte):
    data, _ = read(dumped(command, byte * 4096), finite=True)
    assert len(data) >= 4096 and len(set(data)) == 1


@pytest.mark.parametrize("options", ["", "-b", "-to4", "-tx1", "-tu1"])
def test_od_without_addresses(options):
    assert read(dumped(f"od -An {options}", DATA), finite=True)[0] == DATA


def test_lines_of_characters_between_the_words_are_not_data():
    data, decoder = read(dumped("od -tx1 -c", DATA), finite=True)
    assert (data, decoder.tally.trouble()) == (DATA, None)


def test_a_star_without_addresses_is_not_passed_over():
    for options in "-tx1", "-tu1", "":
        tally = read(dumped(f"od -An {options}", FOLDED), finite=True)[1].tally
        assert tally.trouble() and "with -v" in tally.describe()
    assert bytes(32) in read(dumped("od -An", FOLDED), finite=True)[0]


@pytest.mark.parametrize("start", ["0", "0x0800fff0", "0xffff0"])
def test_real_intel_hex(tmp_path, start):
    (tmp_path / "in").write_bytes(data := fair(70_001))
    command = [
        find_program("objcopy", "binutils"),
        "-Ibinary",
        "-Oihex",
        f"--change-addresses={start}",
        "in",
        "out",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    found, source = pieces((tmp_path / "out").read_text())
    assert (found, source.notes) == ([data], ["Read as Intel HEX, 8 bits a byte."])


@pytest.mark.parametrize(
    ("line", "word", "kind", "width"),
    [
        ("{:#x} <pool<int, 4>::bits+16>:\t{}", "{:#04x}\t", "B", 8),
        ("{:#x} <pool>:\t{}", "{:#018x}\t", "Q", 16),
        ("{:#x}:\t{}", "{:#010x}\t", "I", 16),
        ("{:#x}:\t{}", "{}\t", "B", 8),
        ("{:#x}:\t{}", "{}\t", "i", 16),
        ("{:#x}:\t{}", "0{:o}\t", "B", 8),
        ("{:#x}:\t{}", "{:032b}\t", "I", 16),
        ("{:#010x}: {}", "{:08x} ", "I", 32),
        ("{:08X} = {}", "{:08X} ", "I", 16),
        ("00007ff6`{:08x}  {} ......", "{:02x} ", "B", 16),
        ("\x1b[0;32mI (312) rng: {:#x}   {} |..|\x1b[0m", "{:02x} ", "B", 16),
    ],
)
@pytest.mark.parametrize("finite", [False, True])
def test_debuggers_and_logs(line, word, kind, width, finite):
    start = 0 if finite else 2**29  # An address that is not padded grows.
    rows = [
        line.format(
            start + width * n, "".join(word.format(*w) for w in struct.iter_unpack(kind, r))
        )
        for n, r in enumerate(groups(DATA, width))
    ]
    data, decoder = read(lines(["(gdb) x/4096xb pool", *rows], "\r\n"), 7, finite)
    assert data == DATA
    assert not decoder.tally.trouble()
    assert read_messages(rows)[0] == DATA


@pytest.mark.parametrize("ending", ["\r", "\r\n", "\r\r\n", "\n\n"])
def test_lines_may_end_in_any_way(ending):
    for rows in xxd(DATA), [record(0, 16 * n, row) for n, row in enumerate(groups(DATA, 16))]:
        assert pieces(lines(rows, ending))[0] == [DATA]


def test_a_jump_in_the_addresses_is_a_gap():
    blocks = [DATA[:1000], DATA[1000:3000], DATA[3000:]]
    found, source = pieces(lines(xxd(blocks[0]) + xxd(blocks[1], 2**20) + xxd(blocks[2])))
    assert found == blocks
    assert source.notes[-1] == "The addresses show 2 gaps."
    records = [record(0, 16 * n + 256 * (n >= 9), row) for n, row in enumerate(groups(DATA, 16))]
    assert pieces(lines(records))[0] == [DATA[:144], DATA[144:]]


@pytest.mark.parametrize("lost", [slice(12, 13), slice(12, 14), slice(14, 19), slice(0, 5)])
def test_a_damaged_line_is_left_out_and_is_trouble(lost):
    rows = xxd(DATA)
    rows[9] = rows[9][: lost.start] + rows[9][lost.stop :]
    found, source = pieces(lines(rows))
    assert found == [DATA[:144], DATA[160:]]
    assert source.decoder.tally.trouble() == ("undecodable", "the data did not decode in 1 place")


def test_intel_hex_without_its_end_record_is_cut_short():
    records = [record(0, 16 * n, row) for n, row in enumerate(groups(DATA, 16))]
    whole = [*records, record(1, 0, b"")]
    for rows, is_cut in (records, True), (whole, False), (whole + records, True):
        trouble = read(lines(rows), finite=True)[1].tally.trouble()
        assert (trouble and trouble[0]) == ("lost" if is_cut else None)


@pytest.mark.parametrize(
    ("width", "line"),
    [
        (16, lambda n, row: f"{4 * n:06x}: {row.hex(' ', 4)}"),
        (1, lambda n, row: f"{n:04x}: {row.hex()}"),
        (16, lambda n, row: f"{16 * n:04x} - {row[:8].hex(' ')}-{row[8:].hex(' ')}   {'.' * 16}"),
    ],
    ids=["addresses of words", "a byte a line", "OpenSSL"],
)
@pytest.mark.parametrize("finite", [False, True])
def test_other_kinds_of_address(width, line, finite):
    text = lines(line(*each) for each in enumerate(groups(DATA, width)))
    data, decoder = read(text, finite=finite)
    assert (data, decoder.tally.describe()) == (DATA, None)


def test_a_file_is_not_recognised_from_a_stuck_start():
    data, decoder = read(dumped("od -An -v -tu1", bytes(4096) + DATA), finite=True)
    assert (data, decoder.tally.describe()) == (bytes(4096) + DATA, None)


@pytest.mark.parametrize("command", ["od -c", "od -An -c", "hexdump -c"])
def test_a_dump_of_characters_is_refused(command):
    with pytest.raises(UserError, match="dump it with od -v -tx1"):
        read(dumped(command, DATA), finite=True)


def test_s_records_are_refused():
    with pytest.raises(UserError, match="objcopy -I srec"):
        read(lines(f"S1130000{row.hex().upper()}5C" for row in groups(DATA, 16)), finite=True)


@pytest.mark.parametrize("step", [7, None])
def test_a_wrapper_inside_text_is_refused(step):
    packed = lzma.compress(DATA)
    texts = [dumped(command, packed) for command in ("xxd", "xxd -p", "od")]
    for text in *texts, b64(packed), lines(packed), f'{{"data": "{b64(packed)}"}}':
        with pytest.raises(UserError, match="holds bytes that start as xz files do"):
            read(text, step, finite=True)


def test_a_wrong_checksum_is_trouble():
    records = [record(0, 16 * n, row) for n, row in enumerate(groups(DATA, 16))]
    records[9] = records[9][:9] + records[8][9:]
    found, source = pieces(lines(records))
    assert found == [DATA[:144], DATA[160:]]
    assert "line 10 (wrong checksum)" in source.notes[1] and source.decoder.tally.trouble()


def test_a_star_for_terabytes_takes_little_memory():
    rows = [row for n in range(50) for row in (*xxd(bytes(32), n << 40), "*")]
    assert 2**26 < len(read(lines(rows), finite=True)[0]) < 2**26 + 2**20


def test_options_mean_what_they_do_for_the_dumped_file():
    samples = bytes(byte & 15 for byte in DATA)
    assert read(dumped("hexdump", samples), bits=4)[0] == read(samples, bits=4)[0]
    assert "--bits 4" in read(dumped("od", samples))[1].doubt
    for options in {"column": "all"}, {"format": "hex"}, {"format": "dump"}:
        assert read(dumped("od", DATA), finite=True, **options)[0] == DATA


@settings(max_examples=25)
@given(
    step=st.integers(1, 300),
    damage=st.lists(st.tuples(st.floats(0.2, 1), st.integers(0, 60), st.binary(max_size=3))),
    is_intel=st.booleans(),
)
def test_chunking_changes_nothing_even_in_a_damaged_dump(step, damage, is_intel):
    records = [record(0, 16 * n, row) for n, row in enumerate(groups(DATA, 16))]
    text = bytearray(lines(records if is_intel else xxd(DATA)).encode())
    for place, lost, inserted in damage:
        at = int(place * len(text))
        text[at : at + lost] = inserted
    (chunked, first), (whole, second) = read(bytes(text), step), read(bytes(text))
    assert (chunked, first.tally) == (whole, second.tally)
