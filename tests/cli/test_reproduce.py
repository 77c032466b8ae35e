import json

from typer.testing import CliRunner

from rngwatch.cli.app import app
from rngwatch.support.errors import UserError


def reproduce(*arguments):
    return CliRunner().invoke(app, ["reproduce", "--trials", "40", *map(str, arguments)])


def test_tables_and_pictures(tmp_path):
    done = reproduce("--plot", tmp_path / "new")
    assert done.exit_code == 0
    assert all(f"Figure {number}" in done.stdout for number in (1, 2, 3))
    pictures = sorted((tmp_path / "new").iterdir())
    assert [path.stem for path in pictures] == ["bias-waves", "figure-1", "figure-2", "figure-3"]
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in pictures)


def test_json():
    tables = [json.loads(line) for line in reproduce("--json").stdout.splitlines()]
    assert len(tables) == 5
    assert tables[1]["columns"]["CTW"][-1] == 1


def test_a_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    assert isinstance(reproduce("--plot", tmp_path / "file").exception, UserError)
