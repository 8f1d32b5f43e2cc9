"""`trapline card`"""

from argparse import Namespace
from zoneinfo import ZoneInfo

from trapline import clock
from trapline.cli import SUCCESS
from trapline.cli.options import config_of
from trapline.reports.report import build_report
from trapline.store.database import read_store
from trapline.text import Cell, print_table


def card(args: Namespace) -> int:
    state = config_of(args).state
    if args.action != "list":
        # Only now: undoing a change needs OpenCV and SciPy.
        from trapline.ledger.requests import ask

        print(ask(state, args.action))
        return SUCCESS
    with read_store(state) as db:
        report = build_report(db)

    def local(time: str | None) -> str | None:
        return time and f"{clock.parse(time).astimezone(ZoneInfo(report.timezone)):%Y-%m-%d %H:%M}"

    rows: list[list[Cell]] = [
        [
            one.card_id,
            local(one.opened),
            local(one.closed),
            sum(one.counts.values()) + one.abstentions if one.image else None,
            None if one.coverage is None else f"{one.coverage:.0%}",
        ]
        for one in report.cards
    ]
    print_table(["card_id", "opened", "closed", "catches", "covered"], rows)
    return SUCCESS
