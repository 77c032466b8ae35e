"""The settings of a receiver whose URL may be a secret."""

from pathlib import Path

from rngwatch.config.fields import Settings, setting
from rngwatch.config.notify import Receiver
from rngwatch.support.errors import UserError
from rngwatch.support.secrets import read_secret


class SecretUrl(Settings, Receiver):
    """A receiver with a URL in the config, in a file or in an environment variable."""

    url: str | None = setting(None, secret=True)
    url_file: Path | None = setting(None)
    url_env: str | None = setting(None, secret=True)

    def _check_together(self) -> None:
        if sum(map(bool, (self.url, self.url_file, self.url_env))) != 1:
            raise UserError("expected one of url, url_file and url_env")

    def read_url(self) -> str:
        return (self.url or read_secret("url", self.url_file, self.url_env) or "").strip()
