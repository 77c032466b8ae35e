"""The ways in which devices print bytes, and helpers to read them back."""

import base64
import json

import numpy as np

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.decoder import Decoder


def fair(size, seed=0):
    return np.random.default_rng(seed).bytes(size)


def groups(items, size):
    return [items[at : at + size] for at in range(0, len(items), size)]


def words(data):
    return np.frombuffer(data, ">u4").tolist()


def bits(data):
    return (np.unpackbits(np.frombuffer(data, np.uint8)) + ord("0")).tobytes().decode()


def lines(items, ending="\n"):
    return "".join(f"{item}{ending}" for item in items)


def b64(data):
    return base64.b64encode(data).decode()


def records(data, encode):
    return [
        {"device": "unit-7", "seq": number, "data": encode(block)}
        for number, block in enumerate(groups(data, 48))
    ]


DIEHARDER = "#====\n# generator mt19937  seed = 1\n#====\ntype: d\ncount: {}\nnumbit: 32\n"

# Each takes a multiple of 48 bytes.
FORMS = {
    "bits, endless": bits,
    "bits, indented": lambda d: lines("   " + row for row in groups(bits(d), 25)),
    "bits, one a line": lambda d: lines(bits(d)),
    "bits, spaced": lambda d: " ".join(bits(d)),
    "bits, bytes without zeros": lambda d: lines(f"{byte:b}" for byte in d),
    "hex, endless": lambda d: d.hex(),
    "hex, byte a line": lambda d: lines((f"{byte:02X}" for byte in d), "\r\n"),
    "hex, digit a line": lambda d: lines(d.hex()),
    "hex, 64 a line": lambda d: lines(groups(d.hex(), 64)),
    "hex, 75 a line": lambda d: lines(groups(d.hex(), 75)),
    "hex, spaced": lambda d: lines(row.hex(" ") for row in groups(d, 16)),
    "hex, colons": lambda d: lines(row.hex(":") for row in groups(d, 16)),
    "hex, 0x": lambda d: " ".join(f"0x{byte:02x}" for byte in d),
    "hex, lists": lambda d: lines(f"[{row.hex(' ').replace(' ', ', ')}]" for row in groups(d, 3)),
    "hex, 12-bit": lambda d: lines(groups(d.hex().upper(), 3)),
    "hex, bytes without zeros": lambda d: lines(f"{byte:X}" for byte in d),
    "hex, 384 bits without zeros": lambda d: lines(
        hex(int.from_bytes(row)) for row in groups(d, 48)
    ),
    "hex, labelled words": lambda d: lines(
        f"Random[{number}] = 0x{word:X}" for number, word in enumerate(words(d))
    ),
    "hex, timestamped": lambda d: lines(
        f"12:00:{number % 60:02}.123 -> {word:08x}" for number, word in enumerate(words(d))
    ),
    "hex, coloured": lambda d: lines(f"\x1b[0;32mrng: {row.hex()}\x1b[0m" for row in groups(d, 16)),
    "decimal, byte a line": lines,
    "decimal, with points": lambda d: lines(map(float, d)),
    "decimal, lists": lambda d: lines(list(row) for row in groups(d, 3)),
    "decimal, one list": lambda d: str(list(d)),
    "decimal, words": lambda d: lines(words(d)),
    "decimal, signed words": lambda d: lines(np.frombuffer(d, ">i4").tolist()),
    "decimal, 64-bit words": lambda d: lines(np.frombuffer(d, ">u8").tolist()),
    "dieharder": lambda d: DIEHARDER.format(len(d) // 4) + lines(f"{w:10}" for w in words(d)),
    "base64, endless": b64,
    "base64, wrapped": lambda d: base64.encodebytes(d).decode(),
    "base64, padded blocks": lambda d: lines(map(b64, groups(d, 16))),
    "base64, for URLs": lambda d: lines(
        base64.urlsafe_b64encode(row).decode().rstrip("=") for row in groups(d, 16)
    ),
    "JSON lines, hex": lambda d: lines(map(json.dumps, records(d, bytes.hex))),
    "JSON lines, base64": lambda d: lines(map(json.dumps, records(d, b64))),
    "JSON lines, numbers": lambda d: lines(map(json.dumps, records(d, list))),
    "JSON document": lambda d: json.dumps({"length": len(d), "data": list(d)}, indent=2),
    "JSON array": lambda d: json.dumps(records(d, bytes.hex), indent=1),
}


def read(text, step=None, finite=False, **settings):
    """The decoded bytes, and the decoder."""
    data = text.encode() if isinstance(text, str) else text
    decoder = Decoder(FormatSettings(**settings), finite=finite)
    parts = [bytes(decoder.feed(chunk)) for chunk in groups(data, step or len(data) or 1)]
    last, *decoder.spare = decoder.finish()
    return b"".join([*parts, last]), decoder


def read_messages(messages, **settings):
    decoder = Decoder(FormatSettings(**settings))
    payloads = [message.encode() if isinstance(message, str) else message for message in messages]
    parts = [bytes(decoder.feed_message(payload)) for payload in payloads]
    return b"".join([*parts, decoder.finish()[0]]), decoder
