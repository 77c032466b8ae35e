import asyncio
import base64
import ssl
from urllib.error import HTTPError

import pytest
import trustme

from tests.running import daemon_running, fetch


async def test_tls_and_a_password_guard_all_but_the_probes(tmp_path):
    authority, trusting = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trusting)
    certificate = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    certificate.write_to_path(tmp_path / "cert.pem")
    (tmp_path / "word").write_text("hunter2\r\n")

    async def get(path, login=None):
        headers = {"Authorization": f"Basic {base64.b64encode(login).decode()}"} if login else {}
        return await asyncio.to_thread(fetch, running.url + path, headers, trusting)

    async with daemon_running("{tls_cert: cert.pem, password_file: word}", tmp_path) as running:
        assert running.url.startswith("https://")
        assert "ready" in await get("/-/ready")
        assert "rngwatch_build_info" in await get("/metrics", b"anyone:hunter2")
        for login in (None, b"anyone:hunter", b"hunter2"):
            with pytest.raises(HTTPError, match="401"):
                await get("/metrics", login)
