"""Tables drawn as pictures. This needs the `plot` extra."""

from itertools import cycle
from pathlib import Path

from matplotlib.figure import Figure

from rngwatch.simulation.papers.table import Table


def draw(table: Table, folder: Path) -> Path:
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    axes = figure.add_subplot(xlabel=table.x_name, ylabel=table.y_name)
    axes.set_title(table.title, fontsize="medium")
    for (label, values), marker in zip(table.series.items(), cycle("oxDs^v")):
        axes.plot(table.x, values, marker=marker, fillstyle="none", label=label)
    if table.log_x:
        axes.set_xscale("log", base=2)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=len(table.series), frameon=False)
    path = folder / f"{table.name}.png"
    figure.savefig(path, dpi=150)
    return path
