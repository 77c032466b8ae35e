import ssl
from dataclasses import dataclass
from pathlib import Path

import pytest
import trustme


@dataclass
class Certificates:
    authority: Path
    server: Path  # each of these two holds its key too
    client: Path

    def client_tls(self, identified=False):
        context = ssl.create_default_context(cafile=self.authority)
        if identified:
            context.load_cert_chain(self.client)
        return context

    def server_tls(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.server)
        return context


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    files = Certificates(folder / "ca.pem", folder / "server.pem", folder / "client.pem")
    authority.cert_pem.write_to_path(files.authority)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(files.server)
    authority.issue_cert("device").private_key_and_cert_chain_pem.write_to_path(files.client)
    return files
