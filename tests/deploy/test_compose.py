import yaml

from tests.deploy.shipped import DEPLOY

SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]


def test_ports_are_on_loopback():
    for service in SERVICES.values():
        assert all(port.startswith("127.0.0.1:") for port in service["ports"])


def test_no_password_has_a_default():
    passwords = [
        value
        for service in SERVICES.values()
        for key, value in service.get("environment", {}).items()
        if "PASSWORD" in key
    ]
    assert passwords
    assert all(value.startswith("${") and ":?" in value for value in passwords)


def test_mounted_files_exist():
    """Docker would make an empty folder in place of a missing one."""
    for service in SERVICES.values():
        for source, *_ in (volume.split(":") for volume in service["volumes"]):
            assert not source.startswith(".") or (DEPLOY / source).exists()
