"""Write the figures as JSON, and as one page that needs no other file."""

import json
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from trapline.files import make_folder, write_whole
from trapline.vision.photo import encode_jpeg
from trapline_training.evaluation.intervals import Figure
from trapline_training.evaluation.measure import Findings
from trapline_training.evaluation.plots import data_uri, draw_plots
from trapline_training.evaluation.verdict import verdict

PAGE, FIGURES = "report.html", "report.json"
_MOST_OF_A_KIND = 24
_KINDS = {
    "stranger": "Strangers that got a name",
    "misnamed": "Misnamed",
    "detection": "Not found, or named without a label",
}


def as_json(figures: Any) -> str:
    def plain(value: np.generic | np.ndarray[Any, Any]) -> Any:
        return value.tolist()

    return json.dumps(figures, default=plain, allow_nan=False)


def write_report(found: Findings, folder: Path) -> dict[str, Any]:
    """Write the page and the JSON into a folder, and return what the JSON holds."""
    figures = {"verdict": verdict(found.figures), **found.figures}
    worst = sorted(found.mistakes, key=lambda mistake: mistake.energy)
    mistakes = {title: [one for one in worst if one.kind == kind] for kind, title in _KINDS.items()}
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters.update(figure=_figure, jpeg=lambda pixels: data_uri(encode_jpeg(pixels), "jpeg"))
    page = pages.get_template(PAGE).render(
        **figures, plots=draw_plots(found), mistakes=mistakes, most=_MOST_OF_A_KIND
    )
    make_folder(folder)
    write_whole(folder / PAGE, page.encode(errors="backslashreplace"))
    text = as_json(figures)
    write_whole(folder / FIGURES, text.encode())
    return json.loads(text)


def _figure(figure: Figure | float | None, style: str = ".1%") -> str:
    """Format a value, with its interval and its counts where it has them."""
    if not isinstance(figure, dict):
        return "-" if figure is None else format(figure, style)
    text = _figure(figure["value"], style)
    if figure["interval"]:
        text += " ({} to {})".format(*(format(end, style) for end in figure["interval"]))
    return text + (f", {figure['count']} of {figure['of']}" if figure.get("of") else "")
