"""`trapline report`"""

import sys
from argparse import Namespace
from collections.abc import Iterator

from trapline.cli import SUCCESS
from trapline.cli.options import config_of
from trapline.reports.report import CardReport, Day, Report, build_report
from trapline.store.database import read_store
from trapline.text import Cell, print_table, printable, species_columns, write_csv


def report(args: Namespace) -> int:
    config = config_of(args)
    with read_store(config.state) as db:
        if args.camtrap_dp:
            from trapline.reports.camtrap.package import write_package
            from trapline.service.storage import kept_photos

            cards = write_package(db, kept_photos(config.state), config.site, args.camtrap_dp)
            print(f"The package is in {printable(args.camtrap_dp)}. Deployments: {cards}.")
            return SUCCESS
        if args.catches:
            from trapline.reports.catches import catch_rows

            write_csv(sys.stdout, catch_rows(db))
            return SUCCESS
        result = build_report(db)
    if args.json:
        print(result.as_json())
        return SUCCESS

    labels = list(dict.fromkeys(label for card in result.cards for label in card.counts))
    before = ["card_id", "image", "date", "usable_frames", "unusable_frames"]
    after = ["abstentions", "observed_hours", "caught", "day_status", "exposed_hours"]
    header = [*before, *species_columns(labels, before + after), *after]
    rows = list(_rows(result, labels))
    if args.csv:
        write_csv(sys.stdout, [header, *rows])
    else:
        print_table(header, rows)
    return SUCCESS


def _rows(result: Report, labels: list[str]) -> Iterator[list[Cell]]:
    for day in result.days_before_first_card:
        yield _day_row(None, day, labels)
    for card in result.cards:
        if card.image:
            before = card.already_there
            numbers = [*map(before.counts.get, labels), before.abstentions]
            after = None, "already there", None, None
            yield [card.card_id, card.image, None, None, None, *numbers, *after]
        for day in card.days:
            yield _day_row(card, day, labels)


def _day_row(card: CardReport | None, day: Day, labels: list[str]) -> list[Cell]:
    return [
        card.card_id if card else None,
        card.image if card else None,
        day.date if day.clock_trusted else f"{day.date}?",
        day.usable_frames,
        day.unusable_frames,
        *map(day.catch.number, [*labels, None]),
        day.observed_hours,
        "new",
        day.day_status,
        day.exposed_hours,
    ]
