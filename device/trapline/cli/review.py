"""`trapline review`"""

import logging
from argparse import Namespace

from trapline.cli import SOME_FAILED, SUCCESS
from trapline.cli.options import config_of
from trapline.ledger.labels import spoken
from trapline.review.export import ReviewedSet
from trapline.store.database import read_store
from trapline.text import print_table

log = logging.getLogger(__name__)


def review(args: Namespace) -> int:
    with read_store(config_of(args).state) as db:
        reviewed = ReviewedSet(db)
        reviewed.write_folder(args.out)
    print_table(["label", "pictures"], [(spoken(one), n) for one, n in reviewed.counts.items()])
    for reason in reviewed.left_out:
        log.error("%s", reason)
    if not (reviewed.counts or reviewed.left_out):
        log.warning("nothing has been named yet; do that under Review on the trap's page")
    return SOME_FAILED if reviewed.left_out else SUCCESS
