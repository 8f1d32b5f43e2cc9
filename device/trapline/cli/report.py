"""`trapline report`"""

import json
from argparse import Namespace
from dataclasses import asdict

from trapline.cli import SUCCESS
from trapline.config import DEFAULT_STATE
from trapline.ledger.report import build_report
from trapline.ledger.store import read_store
from trapline.text import Cell, print_csv_row, print_table


def report(args: Namespace) -> int:
    with read_store(args.state or DEFAULT_STATE) as db:
        result = build_report(db)
    if args.json:
        print(json.dumps(asdict(result)))
        return SUCCESS

    labels = list(dict.fromkeys(label for card in result.cards for label in card.counts))
    header = [
        "card_id",
        "image",
        "date",
        "usable_frames",
        "unusable_frames",
        *labels,
        "abstentions",
    ]
    rows: list[list[Cell]] = [
        [
            card.card_id if card else None,
            card.image if card else None,
            day.date if day.clock_trusted else f"{day.date}?",
            day.usable_frames,
            day.unusable_frames,
            *((day.counts or {}).get(label) for label in labels),
            day.abstentions,
        ]
        for card in (None, *result.cards)
        for day in (card.days if card else result.days_before_first_card)
    ]
    if args.csv:
        print_csv_row(header)
        for row in rows:
            print_csv_row(row)
    else:
        print_table(header, rows)
    return SUCCESS
