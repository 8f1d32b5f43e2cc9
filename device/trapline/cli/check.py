"""`trapline check`"""

import json
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import asdict
from itertools import chain

from trapline.cli import SOME_FAILED, SUCCESS
from trapline.cli.options import config_of
from trapline.service.checks import Check, run_checks
from trapline.service.notify_checks import notify_checks
from trapline.text import one_line


def check(args: Namespace) -> int:
    config = config_of(args)
    of_urls = notify_checks(config.notify, f"trap {config.trap_id}", args.send_test)
    return print_checks(chain(run_checks(config), of_urls), args.json)


def print_checks(coming: Iterable[Check], as_json: bool = False) -> int:
    """Print each check as it is made, and return the command's exit status."""
    checks = []
    for one in coming:
        checks.append(one)
        if not as_json:
            print(f"{one.result.upper():8}{one.name:10}{one_line(one.detail)}", flush=True)
            if one.remedy:
                print(f"{'':18}-> {one_line(one.remedy)}")
    failed = any(one.result == "fail" for one in checks)
    if as_json:
        print(json.dumps({"passed": not failed, "checks": [asdict(one) for one in checks]}))
    return SOME_FAILED if failed else SUCCESS
