"""The report for people: one HTML file that needs nothing else, and prints well."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from monitor.report import charts, wording
from monitor.report.model import CAVEATS, Report, utc
from monitor.report.outliers import LEAST_UNITS, standing_out
from monitor.text import printable
from monitor.units import scaled

_WORST_FIRST = ("fail", "inconclusive", "pass")


def as_html(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("monitor.report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "scaled": scaled,
        "duration": wording.duration,
        "percent": wording.percent,
        "counted": wording.counted,
        "utc": lambda time: utc(time).replace("T", " ").replace("Z", " UTC"),
        "figure": lambda value, form=",": "–" if value is None else format(value, form),
    }
    numbered = list(enumerate(report.units, 1))
    return environment.get_template("report.html").render(
        report=report,
        noun="unit" if report.command == "burn-in" else "file",
        numbered=numbered,
        worst_first=sorted(numbered, key=lambda each: _WORST_FIRST.index(each[1].verdict)),
        outliers=standing_out(report.units),
        least_units=LEAST_UNITS,
        caveats=CAVEATS,
        charts=charts,
    )


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
