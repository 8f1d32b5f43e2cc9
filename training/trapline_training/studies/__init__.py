"""Small versions of three papers' experiments, on any labelled folder."""

from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from trapline.files import write_whole
from trapline_training.evaluation.report import as_json
from trapline_training.studies import crops, long_tail, ood
from trapline_training.studies.bench import Bench

_STUDIES = {"crops": crops.study, "long-tail": long_tail.study, "ood": ood.study}


def run_study(
    name: str, data: Path, out: Path, strangers: Sequence[Path], effort: float, config: Path | None
) -> str:
    """Write the tables as JSON and Markdown, and return the Markdown."""
    tables = _STUDIES[name](Bench(data, out, strangers, effort, config))
    text = "\n\n".join(
        f"{title}\n\n{tabulate(rows, 'keys', 'github', floatfmt='.3f', missingval='-')}"
        for title, rows in tables.items()
    )
    write_whole(out / f"{name}.json", as_json(tables).encode())
    write_whole(out / f"{name}.md", f"{text}\n".encode())
    return text
