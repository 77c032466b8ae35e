"""TLS and login options. Their files are read at each connection, so they can be rotated."""

import ssl
from pathlib import Path

from rngwatch.config.fields import setting
from rngwatch.sources.base import Source
from rngwatch.sources.retry import explain
from rngwatch.support.errors import UserError
from rngwatch.support.secrets import read_secret

_TLS_SCHEMES = {"tls", "tls+connect", "mqtts", "nats+tls"}


class TlsOptions(Source):
    """A source that may use TLS."""

    ca_file: Path | None = setting(None)
    cert_file: Path | None = setting(None)
    key_file: Path | None = setting(None)

    @property
    def uses_tls(self) -> bool:
        return self.url.scheme in _TLS_SCHEMES or any((self.ca_file, self.cert_file, self.key_file))

    def check(self) -> None:
        super().check()
        if self.key_file and not self.cert_file:
            raise UserError("key_file needs cert_file")

    def check_files(self) -> None:
        self.client_tls()  # a listener loads the same files

    def client_tls(self) -> ssl.SSLContext | None:
        if not self.uses_tls:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if not self.ca_file:
            context.load_default_certs()
        return self._with_files(context)

    def server_tls(self) -> ssl.SSLContext | None:
        if not self.uses_tls:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        # A sender that only writes would close with tickets unread: a reset, which loses its tail.
        context.num_tickets = 0
        if self.ca_file:
            context.verify_mode = ssl.CERT_REQUIRED
        return self._with_files(context)

    def _with_files(self, context: ssl.SSLContext) -> ssl.SSLContext:
        try:
            if self.ca_file:
                context.load_verify_locations(self.ca_file)
        except OSError as error:
            raise UserError(f"cannot load ca_file {self.ca_file}: {explain(error)}") from None
        try:
            if self.cert_file:
                # The empty password stops OpenSSL from prompting for an encrypted key's.
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except OSError as error:
            raise UserError(
                f"cannot load cert_file {self.cert_file} with its unencrypted PEM key: "
                f"{explain(error)}"
            ) from None
        return context


class LoginOptions(TlsOptions):
    """A source that may log in to its server."""

    username: str | None = setting(None)
    password_file: Path | None = setting(None)
    password_env: str | None = setting(None, secret=True)

    @property
    def user(self) -> str | None:
        return self.username or self.url.username

    @property
    def has_password(self) -> bool:
        return any((self.url.password, self.password_file, self.password_env))

    def check(self) -> None:
        super().check()
        if sum(map(bool, (self.url.password, self.password_file, self.password_env))) > 1:
            raise UserError("give one password: in the URL, in password_file or in password_env")

    def check_files(self) -> None:
        super().check_files()
        # Not `password_env`: the daemon's environment may well be another.
        read_secret("password", self.password_file)

    def read_password(self) -> str | None:
        return read_secret("password", self.password_file, self.password_env) or self.url.password
