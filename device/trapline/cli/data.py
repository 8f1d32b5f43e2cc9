"""`trapline data`"""

import json
import logging
from argparse import Namespace
from pathlib import Path

from trapline.cli import SOME_FAILED, SUCCESS
from trapline.cli.extras import require_extra
from trapline.files import ANNOTATED
from trapline.text import one_line, print_table

log = logging.getLogger(__name__)


def check(args: Namespace) -> int:
    require_extra("train", "matplotlib", "yaml")
    from trapline.labels.folder import refuse_inside, survey_folder
    from trapline_training.data.check import inspect, summary
    from trapline_training.data.sheet import write_sheet

    sheet = args.sheet or (None if args.json else Path(f"contact-sheet{ANNOTATED}"))
    if args.sheet:
        refuse_inside(args.sheet, [args.folder])
    found = survey_folder(args.folder)
    inspect(found)
    result = summary(found)
    if args.json:
        print(json.dumps(result))
    else:
        print(f"Photos: {result['images']}. Format: {', '.join(result['formats']) or 'none'}.\n")
        print_table(["label", "boxes"], list(result["boxes"].items()))
        print()
        for kind in ("note", "problem"):
            for line in result[f"{kind}s"]:
                print(f"{kind}: {one_line(line)}")
    if sheet and any(photo.marks for photo in found.photos):
        if sheet.resolve().is_relative_to(args.folder.resolve()):
            log.info("For a contact sheet, give --sheet a file outside the labelled folder")
        else:
            write_sheet(found.photos, sheet)
            log.info("The contact sheet is %s", sheet)
    return SOME_FAILED if result["problems"] else SUCCESS


def download(args: Namespace) -> int:
    require_extra("train", "yaml")
    from trapline_training.data.download import CREDIT, GREENHOUSE_URL, download_greenhouse

    photos = download_greenhouse(args.out, args.url or GREENHOUSE_URL)
    print(f"{photos} cards are in {args.out}\n{CREDIT}", end="")
    return SUCCESS
