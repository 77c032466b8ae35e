"""Reads passwords and tokens.

No message names the file or the variable: someone may have put the secret itself there.
"""

import os
from pathlib import Path

from rngwatch.support.errors import UserError


def read_secret(name: str, file: Path | None, variable: str | None = None) -> str | None:
    """Return what the setting `NAME_file` or `NAME_env` leads to, or None if neither is given."""
    if variable:
        if variable not in os.environ:
            raise UserError(f"the environment variable that {name}_env names is not set")
        return os.environ[variable]
    if not file:
        return None
    try:
        if secret := file.read_text("utf-8-sig").strip():
            return secret
        problem = "it is empty"
    except OSError as error:
        problem = str(error.strerror)
    except UnicodeError:
        problem = "it is not UTF-8 text"
    raise UserError(f"cannot read {name}_file: {problem}")
