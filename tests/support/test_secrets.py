import pytest

from rngwatch.support.errors import UserError
from rngwatch.support.secrets import read_secret


def test_a_file_is_read_without_its_mark_and_white_space(tmp_path):
    (tmp_path / "word").write_bytes(b"\xef\xbb\xbf two words \r\n")
    assert read_secret("token", tmp_path / "word") == "two words"


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (None, "No such file or directory"),
        (b"\n", "it is empty"),
        (b"\xff", "it is not UTF-8 text"),
    ],
)
def test_a_failure_names_the_key_and_not_its_value(tmp_path, content, problem):
    if content:
        (tmp_path / "hunter2").write_bytes(content)
    with pytest.raises(UserError, match=f"^cannot read token_file: {problem}$"):
        read_secret("token", tmp_path / "hunter2")
