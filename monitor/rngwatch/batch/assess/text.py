"""An assessment as text."""

from dataclasses import dataclass

from rngwatch.batch.assess import wording
from rngwatch.batch.assess.result import Assessment
from rngwatch.support.shown import Shown
from rngwatch.support.text import counted, printable

_CELL = 12


@dataclass(frozen=True, repr=False)
class AssessResult(Shown, Assessment):
    """The SP 800-90B estimates of one or more captures, their claim and its cutoffs."""

    def __str__(self) -> str:
        parts = [self._inputs(), self._table(), self._restart(), self._claim(), [wording.CAVEAT]]
        return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)

    def _inputs(self) -> list[str]:
        lines, width = [], counted(self.sample_bits, "bit")
        for capture in self.captures:
            lines += [f"{capture.stream}: {capture.samples:,} samples of {width}"]
            lines += [f"  {note}" for note in capture.notes]
        return lines

    def _table(self) -> list[str]:
        columns = wording.columns(self)
        names = [printable(capture.stream) for capture in self.captures]
        sizes = [max(len(name) + 2, _CELL * len(columns)) for name in names]
        rows = {"": [*columns] * len(names)} | {
            title: [cell.text + " *" * cell.is_lowest for cell in cells]
            for title, cells in wording.table(self).items()
        }
        margin = max(map(len, rows)) + 3
        lines = [" " * margin + "".join(map(str.ljust, names, sizes))] * (len(names) > 1)
        for title, texts in rows.items():
            cells = [text.ljust(_CELL) for text in texts]
            starts = range(0, len(cells), len(columns))
            groups = ["".join(cells[start : start + len(columns)]) for start in starts]
            lines.append(title.ljust(margin) + "".join(map(str.ljust, groups, sizes)))
        return [*map(str.rstrip, lines), "", wording.legend(self)]

    def _restart(self) -> list[str]:
        if not self.restart:
            return []
        heading = (
            f"Restart test on {self.restart.stream}: {'PASS' if self.restart.passed else 'FAIL'}"
        )
        return [heading, *(f"  {each}" for each in wording.restart_sentences(self.restart))]

    def _claim(self) -> list[str]:
        lines = [wording.claim_sentence(self)]
        if self.cutoffs:
            lines += [f"Cutoffs for firmware, at alpha = {wording.alpha_text(self.alpha)}:"]
            for test, (cutoff, *more) in wording.cutoff_sentences(self).items():
                lines += [f"  {test}: {cutoff}", f"    {' '.join(more)}"]
        if self.run_options:
            lines += [f"To watch it: rngwatch run SOURCE {self.run_options}"]
        return lines
