import re

import yaml

from tests.deploy.shipped import DEPLOY, ROOT, output_of
from tests.programs import find_program

RULES_FILE = DEPLOY / "prometheus/alerts.yml"
TESTS_FILE = DEPLOY / "prometheus/alerts.test.yml"
RULES = [
    rule for group in yaml.safe_load(RULES_FILE.read_text())["groups"] for rule in group["rules"]
]


def test_the_rules_pass_their_unit_tests():
    output_of(find_program("promtool", "prometheus"), "test", "rules", TESTS_FILE)


def test_every_alert_has_a_unit_test_and_a_place_in_the_runbook():
    alerts = {rule["alert"] for rule in RULES}
    for file in (TESTS_FILE, ROOT / "docs/runbook.md"):
        assert set(re.findall(r"Rngwatch[A-Z]\w+", file.read_text())) == alerts


def test_every_alert_has_a_severity_and_says_what_happened():
    for rule in RULES:
        assert rule["labels"]["severity"]
        assert rule["annotations"].keys() == {"summary", "description"}
