"""Validate a Camtrap DP package against the standard's own schemas, with no network."""

import csv
import json
import re
from datetime import datetime

from jsonschema import Draft4Validator, FormatChecker
from referencing import Registry
from referencing.jsonschema import DRAFT4

# The profile refers to these general schemas, which are not part of the standard.
ELSEWHERE = (
    "https://specs.frictionlessdata.io/schemas/data-package.json",
    "http://json.schemastore.org/geojson.json",
)
TYPES = {
    "string": str,
    "any": str,
    "integer": int,
    "number": float,
    "boolean": lambda cell: ["false", "true"].index(cell.lower()),
}
CONSTRAINTS = {
    "enum": lambda value, allowed: value in allowed,
    "minimum": lambda value, least: value >= least,
    "maximum": lambda value, most: value <= most,
    "pattern": lambda value, pattern: re.fullmatch(pattern, value),
    # These two are about the column, and are checked there.
    "required": lambda *_: True,
    "unique": lambda *_: True,
}


def faults_of(package, schemas):
    descriptor = json.loads((package / "datapackage.json").read_bytes())
    profile = json.loads((schemas / "camtrap-dp-profile.json").read_bytes())
    registry = Registry().with_resources((url, DRAFT4.create_resource({})) for url in ELSEWHERE)
    validator = Draft4Validator(profile, registry=registry, format_checker=FormatChecker())
    faults = [f"{one.json_path}: {one.message}" for one in validator.iter_errors(descriptor)]
    tables = {}
    for resource in descriptor["resources"]:
        with (package / resource["path"]).open(encoding="utf-8", newline="") as file:
            tables[resource["name"]] = list(csv.DictReader(file))
    for name in ("deployments", "media", "observations"):
        schema = json.loads((schemas / f"{name}-table-schema.json").read_bytes())
        faults += [f"{name}: {fault}" for fault in table_faults(tables[name], schema, tables)]
    return faults


def table_faults(rows, schema, tables):
    if list(rows[0]) != [field["name"] for field in schema["fields"]]:
        yield "the columns differ"
        return
    for field in schema["fields"]:
        name, constraints = field["name"], field["constraints"]
        cells = [row[name] for row in rows if row[name] not in schema["missingValues"]]
        if constraints["required"] and len(cells) < len(rows):
            yield f"{name} is missing"
        if constraints.get("unique") and len(set(cells)) < len(cells):
            yield f"{name} repeats"
        yield from (f"{name} cannot be {cell!r}" for cell in cells if not fits(cell, field))
    for key in schema.get("foreignKeys", []):
        other = key["reference"]
        known = {row[other["fields"]] for row in tables[other["resource"]]}
        if {row[key["fields"]] for row in rows} - known - set(schema["missingValues"]):
            yield f"{key['fields']} is not in {other['resource']}"


def fits(cell, field):
    try:
        if field["type"] == "datetime":
            value = datetime.strptime(cell, field["format"])  # noqa: DTZ007
        else:
            value = TYPES[field["type"]](cell)
    except ValueError:
        return False
    return all(CONSTRAINTS[kind](value, limit) for kind, limit in field["constraints"].items())
