"""The report for people: one HTML file that needs nothing else, and prints well."""

from functools import partial
from itertools import takewhile

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rngwatch.batch.report import charts, drawing, wording
from rngwatch.batch.report.model import CAVEATS, Report, utc
from rngwatch.batch.report.next_steps import next_step
from rngwatch.batch.report.outliers import LEAST_UNITS, standing_out
from rngwatch.batch.report.pictures import pictures
from rngwatch.batch.report.readings import OUTSIDE, readings
from rngwatch.batch.report.settings import rows
from rngwatch.batch.verdict import WORST_FIRST
from rngwatch.config.labels import Labels
from rngwatch.config.units import scaled
from rngwatch.support.text import counted, place_of, printable


def as_html(report: Report) -> str:
    numbered = list(enumerate(report.units, 1))
    return render(
        "report.html",
        report.labels,
        report.version,
        report=report,
        noun="unit" if report.command == "burn-in" else "file",
        numbered=numbered,
        worst_first=sorted(numbered, key=lambda each: WORST_FIRST.index(each[1].verdict)),
        outliers=standing_out(report.units),
        least_units=LEAST_UNITS,
        caveats=CAVEATS,
        charts=charts,
        readings=readings,
        outside=OUTSIDE,
        next_step=partial(next_step, report),
        folder=_common_folder([unit.stream for unit in report.units]),
    )


def render(template: str, labels: Labels, version: str, **values: object) -> str:
    """Return a page in the reports' common frame, in which all values stay text."""
    environment = Environment(
        loader=PackageLoader("rngwatch.batch.report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"frame": drawing, "pictures": pictures}
    environment.filters |= {
        "scaled": scaled,
        "duration": wording.duration,
        "percent": wording.percent,
        "coverage": wording.coverage,
        "in_words": rows,
        "css_string": _css_string,
        "counted": counted,
        "place": place_of,
        "utc": lambda time: utc(time).replace("T", " ").replace("Z", " UTC"),
        "figure": lambda value, form=",": "–" if value is None else format(value, form),
    }
    return environment.get_template(template).render(labels=labels, version=version, **values)


def _common_folder(names: list[str]) -> str:
    """Return the folders, or levels of a topic, with which all names begin."""
    columns = zip(*(name.rstrip("/").split("/")[:-1] for name in names), strict=False)
    return "".join(f"{parts[0]}/" for parts in takewhile(lambda each: len(set(each)) == 1, columns))


def _css_string(text: str) -> Markup:
    """Return a CSS string in which each character is an escape, so that none can end it."""
    return Markup('"{}"').format("".join(f"\\{ord(letter):06x}" for letter in printable(text)))


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
