"""The shipped files, with a container's paths and hosts moved to this machine."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def moved(text, changes):
    """Every change must apply, or a test would run against something else than it thinks."""
    for old, new in changes.items():
        assert old in text, old
        text = text.replace(old, str(new))
    return text


def copy_moved(name, folder, changes):
    copy = folder / Path(name).name
    copy.write_text(moved((DEPLOY / name).read_text(), changes))
    return copy


def output_of(*command, **options):
    """Of a command that must succeed, with its error output."""
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert done.returncode == 0, done.stdout
    return done.stdout
