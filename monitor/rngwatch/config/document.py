"""Reads a YAML file strictly. No message quotes the file, which may hold a password."""

import codecs
import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from rngwatch.support.errors import UserError

MAX_BYTES = 4 * 2**20
_MERGE = "tag:yaml.org,2002:merge"
_KEPT_TAGS = (_MERGE, "tag:yaml.org,2002:null")
_ODD = "[\u00a0\u2000-\u200b\u202f\u205f\u3000]"
_ODD_SPACE = re.compile(rf"[ \t-]*+(?:{_ODD}|[\w./-]++(?::{_ODD}|{_ODD}:))")


class _Loader(yaml.SafeLoader):
    """Leaves every value as text, for the setting to read in its own way.

    YAML's guesses would make a number of the stream 0017, a truth value of the topic `on`,
    seconds of 1:30, and no number of 1e18.
    """

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag in _KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != _MERGE:
                if key.value in seen:
                    raise UserError(f"line {key.start_mark.line + 1}: duplicate key {key.value!r}")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_document(path: Path) -> object:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise UserError(f"larger than the limit of {MAX_BYTES // 2**20} MiB")
        _refuse_odd_spaces(text)
        return yaml.load(text, _Loader)
    except OSError as error:
        raise UserError(f"cannot be read: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        raise UserError(_describe(error)) from None
    except yaml.YAMLError:
        raise UserError("not text in UTF-8 or UTF-16; save it as UTF-8") from None
    except RecursionError:
        raise UserError("nested too deeply") from None


def _refuse_odd_spaces(text: bytes) -> None:
    """Name a pasted space in an indent or beside a key, which YAML would take for a letter."""
    wide = text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for number, line in enumerate(
        text.decode("utf-16" if wide else "utf-8-sig", "replace").split("\n"), 1
    ):
        if _ODD_SPACE.match(line):
            raise UserError(
                f"line {number}: a non-breaking or other special space; type a plain one"
            )


def _describe(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or ""
    if "'\\t'" in problem:
        problem = "a tab; indent with spaces"
    elif "alias" in problem or "tag" in problem or "alphabetic" in problem:
        # These name the value, and a password may well begin with * or !.
        problem = "put quotes around a value that begins with *, & or !"
    mark = error.problem_mark
    where = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
    return f"{where}not valid YAML: {problem}"
