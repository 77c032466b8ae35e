import csv
import io
import json
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.batch.report.folder import report_folder, write_report
from rngwatch.batch.report.html import as_html
from rngwatch.batch.report.junit import as_junit
from rngwatch.batch.report.model import Report, SeenAlarm, UnitResult
from rngwatch.batch.report.outliers import standing_out
from rngwatch.batch.report.records import as_csv, as_json
from rngwatch.batch.verdict import Reason
from rngwatch.config.labels import Labels
from rngwatch.support.errors import UserError

NAMES = [
    '"><script>x</script>',
    "=1+1",
    " @A1",
    "\t-2",
    "a\x00\x1b[2J\ufffe]]>\n",
    "caf\udce9",
    "é;,",
]


def report_on(names):
    units = [
        UnitResult(
            stream=name,
            bits=1,
            reasons=[[Reason("fail", name)], [], [Reason("inconclusive", name)]][index % 3],
            serial=name,
            alarms=[SeenAlarm(Alarm("quality", "critical", "match", 1, 0, name))],
        )
        for index, name in enumerate(names)
    ]
    given = NAMES[0]
    return Report("burn-in", Labels(given, "=2", given), 0, 1, {given: given}, {}, 0.99, units)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_html():
    page = Page(as_html(report_on(NAMES)).encode().decode())
    assert page.tags == Page(as_html(report_on("abcdefg"))).tags - {"script"}
    assert NAMES[0] in page.text
    assert "\x1b" not in page.text


def test_names_stay_text_in_a_spreadsheet():
    rows = list(csv.reader(io.StringIO(as_csv(report_on(NAMES)).encode().decode("utf-8-sig"))))
    assert len(rows) == 1 + len(NAMES)
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    assert [rows[2][0], rows[-1][0]] == ["'=1+1", "é;,"]


def test_names_stay_text_in_junit_and_json():
    suite = ElementTree.fromstring(as_junit(report_on(NAMES)).encode())[0]
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["7", "3", "2"]
    assert suite.find("testcase").get("name") == NAMES[0]
    assert [unit["stream"] for unit in json.loads(as_json(report_on(NAMES)))["units"]] == NAMES


def test_an_empty_batch_is_not_green():
    assert report_on([]).verdict == "inconclusive"
    assert ElementTree.fromstring(as_junit(report_on([])).encode()).get("errors") == "1"


def test_a_unit_stands_out_only_if_far_from_the_rest():
    rates = {"a": 1000, "b": 1000, "c": 1000, "d": 1030, "slow": 600}
    units = [UnitResult(stream=name, bits=1, reasons=[], rate=rate) for name, rate in rates.items()]
    assert standing_out(units) == {"slow": ["rate 600 bit/s (batch median 1 kbit/s)"]}


def test_a_folder_takes_one_run_and_keeps_what_it_holds(tmp_path):
    def refusal(**options):
        with pytest.raises(UserError) as error, report_folder(tmp_path, **options):
            pass
        return str(error.value)

    with report_folder(tmp_path, resumable=True) as folder:
        assert "another rngwatch" in refusal(resumable=True)
        write_report(replace(report_on(NAMES), finished=False), folder)
    assert "left alone" in refusal(resumable=True)
    (tmp_path / "checkpoint.json").touch()
    assert "unfinished burn-in" in refusal(resumable=False)
    with report_folder(tmp_path, resumable=True) as folder:
        write_report(report_on(NAMES), folder)
    assert "never overwritten" in refusal(resumable=True)
