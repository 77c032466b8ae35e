"""An experiment's result: a table whose first column is the horizontal axis of its picture."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Table:
    name: str  # of the picture's file, and in JSON
    title: str
    x_name: str
    x: list[float | str]
    y_name: str
    series: dict[str, list[float]]
    y_format: str = ".3f"
    log_x: bool = False
    drawn: bool = True

    def as_text(self) -> str:
        rows = [[self.x_name, *self.series]] + [
            [str(x), *(format(y, self.y_format) for y in ys)]
            for x, *ys in zip(self.x, *self.series.values(), strict=True)
        ]
        sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * size for size in sizes])
        lines = ["| " + " | ".join(map(str.rjust, row, sizes)) + " |" for row in rows]
        return "\n".join([f"{self.title}: {self.y_name}", "", *lines])

    def as_record(self) -> dict[str, Any]:
        columns = {self.x_name: self.x, **self.series}
        return {"name": self.name, "title": self.title, "quantity": self.y_name, "columns": columns}
