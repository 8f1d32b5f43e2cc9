"""Write the three tables, and the file that describes them."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from sqlite_utils import Database

from trapline import __version__, clock
from trapline.config import SiteConfig
from trapline.errors import ConfigError
from trapline.files import make_folder
from trapline.reports.camtrap.columns import COLUMNS, PROFILE, schema_of
from trapline.reports.camtrap.deployment import Deployment, Row
from trapline.store.cards import all_cards
from trapline.store.database import fact
from trapline.store.frames import last_usable
from trapline.store.species import scientific_names
from trapline.text import write_csv

_DESCRIPTOR = "datapackage.json"
_FILES = (*(f"{table}.csv" for table in COLUMNS), _DESCRIPTOR)
_DESCRIPTION = (
    "Insects on sticky cards, photographed at intervals and counted by Trapline. A deployment is "
    "one card. Each insect is one observation, in the event in which it landed; a blank event had "
    "no new insect. One tagged `caught:already there` landed at an unknown time."
)


def write_package(db: Database, kept: Mapping[str, Path], site: SiteConfig, folder: Path) -> int:
    """Write the package into a folder, and return the number of deployments.

    `kept` has the stored photos by frame name. What `site` gives overrules the stored site.
    """
    stored = json.loads(fact(db, "site") or "{}")
    site = SiteConfig(**{**stored, **site.model_dump(exclude_none=True)})
    if site.latitude is None:
        raise ConfigError(
            "Camtrap DP needs the trap's position; set latitude and longitude under [site] in a "
            "settings file, and give that as --config"
        )
    # The user completes the descriptor by hand, and that must not be lost.
    if taken := [name for name in _FILES if (folder / name).exists()]:
        raise ConfigError(f"{folder} already holds {taken[0]}; give a new folder")
    zone, trap_id = ZoneInfo(fact(db, "timezone")), fact(db, "trap_id")
    cards = [card.id for card in all_cards(db) if last_usable(db, card.id)]
    deployments = [Deployment(db, card_id, zone) for card_id in cards]
    if not deployments:
        raise ConfigError("there is nothing to export: no photo has been usable yet")

    names = scientific_names(db)
    taxa: set[str] = set()

    def observations() -> Iterator[Row]:
        for row in chain.from_iterable(one.observations(names) for one in deployments):
            if name := row.get("scientificName"):
                taxa.add(str(name))
            yield row

    make_folder(folder)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as temporary:
        draft = Path(temporary)
        _write_table(draft, "deployments", (one.row(trap_id, site) for one in deployments))
        _write_table(draft, "media", chain.from_iterable(one.media(kept) for one in deployments))
        _write_table(draft, "observations", observations())
        descriptor = _descriptor(site.name or trap_id, site, deployments, taxa)
        (draft / _DESCRIPTOR).write_text(json.dumps(descriptor, indent=2) + "\n")
        for name in _FILES:
            (draft / name).replace(folder / name)
    return len(deployments)


def _write_table(folder: Path, table: str, rows: Iterable[Row]) -> None:
    header = COLUMNS[table]
    with (folder / f"{table}.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(file, chain([header], (map(row.get, header) for row in rows)))


def _descriptor(
    title: str, site: SiteConfig, deployments: list[Deployment], taxa: set[str]
) -> dict[str, Any]:
    return {
        "profile": PROFILE,
        "created": clock.now().isoformat(timespec="seconds"),
        "title": f"Sticky-card catches: {title}",
        "description": _DESCRIPTION,
        "contributors": [{"title": title, "role": "contributor"}],
        "sources": [{"title": "Trapline", "version": __version__}],
        "project": {
            "title": title,
            "samplingDesign": "targeted",
            "captureMethod": ["timeLapse"],
            "individualAnimals": True,
            "observationLevel": ["event", "media"],
        },
        "spatial": {"type": "Point", "coordinates": [site.longitude, site.latitude]},
        "temporal": {
            "start": min(one.start for one in deployments).date().isoformat(),
            "end": max(one.end for one in deployments).date().isoformat(),
        },
        "taxonomic": [{"scientificName": name} for name in sorted(taxa)],
        "resources": [
            {
                "name": table,
                "path": f"{table}.csv",
                "profile": "tabular-data-resource",
                "format": "csv",
                "mediatype": "text/csv",
                "encoding": "utf-8",
                "schema": schema_of(table),
            }
            for table in COLUMNS
        ],
    }
