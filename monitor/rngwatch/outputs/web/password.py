"""The listener's password, as the daemon and its clients both read it."""

from pathlib import Path

from rngwatch.support.errors import UserError


def read_password(path: Path) -> bytes:
    try:
        password = path.read_text("utf-8-sig").strip("\r\n")
    except OSError as error:
        raise UserError(f"password_file: cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise UserError(f"password_file: {path} is not UTF-8 text") from None
    if not password:
        raise UserError(f"password_file: {path} is empty")
    return password.encode()
