"""`trapline review`"""

import logging
from argparse import Namespace

from trapline.cli import SOME_FAILED, SUCCESS
from trapline.config import TrapConfig
from trapline.ledger.reviewed import ReviewedSet
from trapline.ledger.store import read_store
from trapline.settings import load_settings
from trapline.text import print_table

log = logging.getLogger(__name__)


def review(args: Namespace) -> int:
    with read_store(load_settings(TrapConfig, args.config, state=args.state).state) as db:
        reviewed = ReviewedSet(db)
        reviewed.write_folder(args.out)
    print_table(["label", "pictures"], list(reviewed.counts.items()))
    for reason in reviewed.left_out:
        log.error("%s", reason)
    if not (reviewed.counts or reviewed.left_out):
        log.warning("nothing has been named yet; do that under Review on the trap's page")
    return SOME_FAILED if reviewed.left_out else SUCCESS
