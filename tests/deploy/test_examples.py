"""Every example in config/ loads as it is, and with its optional lines turned on."""

import re

import pytest
import trustme

from rngwatch.cli.config_file import load_config
from rngwatch.outputs.web.access import Access
from tests.deploy.shipped import ROOT

EXAMPLES = sorted(ROOT.glob("config/*.yaml"))
OPTIONAL = re.compile(r"^( *)#(?=\w|  )", re.MULTILINE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With the files that the optional lines name."""
    folder, authority = tmp_path_factory.mktemp("config"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(
        folder / "server.pem"
    )
    (folder / "password").write_text("secret\n")
    (folder / "noise.baseline").symlink_to(
        ROOT / "tests/analysis/models/baseline/version-1.baseline"
    )
    return folder


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_loads(example, folder):
    assert load_config(example).sources
    full = folder / example.name
    full.write_text(OPTIONAL.sub(r"\1", example.read_text()))
    Access(load_config(full).daemon)


def test_the_manual_lists_every_example():
    listed = re.findall(r"\(\.\./config/(.+?)\)", (ROOT / "docs/deploy.md").read_text())
    assert set(listed) == {example.name for example in EXAMPLES}
