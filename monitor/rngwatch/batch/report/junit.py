"""The report as JUnit XML: a test case for each unit."""

from dataclasses import asdict
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from rngwatch.batch.report.model import CAVEATS, Report, utc
from rngwatch.support.text import printable

# Not `skipped`, which CI systems show as green.
_TAG_OF = {"fail": "failure", "inconclusive": "error"}


def as_junit(report: Report) -> str:
    name = f"rngwatch {report.command}"
    cases = [
        (unit.stream, unit.verdict, unit.reason, unit.serial, unit.alarms) for unit in report.units
    ] or [("batch", "inconclusive", "No unit was heard.", None, ())]
    verdicts = [verdict for _, verdict, *_ in cases]
    totals = {
        "name": name,
        "tests": len(cases),
        "failures": verdicts.count("fail"),
        "errors": verdicts.count("inconclusive"),
        "time": f"{report.watched or max(0, report.ended - report.started):.3f}",
    }
    root = _add(None, "testsuites", **totals)
    suite = _add(root, "testsuite", **totals, skipped=0, timestamp=utc(report.started))
    _add_properties(
        suite,
        {
            **asdict(report.labels),
            "version": report.version,
            "finished": str(report.finished).lower(),
            **report.settings,
            **{f"digest of {path}": digest for path, digest in report.baselines.items()},
        },
    )
    for stream, verdict, reason, serial, alarms in cases:
        case = _add(suite, "testcase", name=stream, classname=report.labels.lot or name)
        if serial:
            _add_properties(case, {"serial": serial})
        if verdict in _TAG_OF:
            problem = _add(case, _TAG_OF[verdict], type=verdict, message=reason)
            problem.text = "\n".join(printable(seen.alarm.summary) for seen in alarms)
        _add(case, "system-out").text = printable(reason)
    _add(suite, "system-out").text = "\n".join(CAVEATS)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add_properties(parent: Element, values: dict[str, str | None]) -> None:
    properties = _add(parent, "properties")
    for key, value in values.items():
        if value is not None:
            _add(properties, "property", name=key, value=value)


def _add(parent: Element | None, tag: str, **values: object) -> Element:
    """Return a new element, with control characters escaped: XML does not allow them."""
    element = Element(tag, {key: printable(str(value)) for key, value in values.items()})
    if parent is not None:
        parent.append(element)
    return element
