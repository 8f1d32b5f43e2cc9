import json
import shutil

import pytest

from support.running import running
from support.scenes import photo, scatter
from trapline.bundle import MANIFEST, STARTER


@pytest.fixture
def model(tmp_path):
    """The starter, with species that are named like columns."""
    folder = shutil.copytree(STARTER, tmp_path / "model")
    manifest = json.loads((folder / MANIFEST).read_text())
    for species, label in zip(manifest["species"], ("quality", "date", "not named"), strict=True):
        species["label"] = label
    (folder / MANIFEST).write_text(json.dumps(manifest))
    return folder


def header_of(text):
    header = text.splitlines()[0].split(",")
    assert len(set(header)) == len(header)
    return header


def test_count_and_report_rename_only_a_species_that_clashes(trapline, photos, model, tmp_path):
    counted = header_of(trapline("count", photos, "--model", model, "--csv").out)
    assert counted[1:4] == ["quality", "quality (species)", "date"]
    state = tmp_path / "state"
    trapline("run", "--source", photos, "--state", state, "--model", model, "--until-done")
    reported = header_of(trapline("report", "--state", state, "--csv").out)
    assert reported[5:8] == ["quality", "date (species)", "not named"]


def test_the_page_s_table_does_too(model, tmp_path):
    with running(tmp_path / "state", model=model) as site:
        for count in (6, 7, 7, 7):
            site.show(photo(scatter(7)[:count]))
        header = header_of(site.client.get("/trend/days.csv").data.decode("utf-8-sig"))
    assert {"quality", "date (species)", "not named (species)", "not named"} < set(header)
