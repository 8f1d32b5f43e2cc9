"""`trapline check`"""

import json
from argparse import Namespace
from dataclasses import asdict

from trapline.cli import SOME_FAILED, SUCCESS
from trapline.cli.options import config_of
from trapline.service.checks import run_checks
from trapline.text import one_line


def check(args: Namespace) -> int:
    checks = []
    for one in run_checks(config_of(args)):
        checks.append(one)
        if not args.json:
            print(f"{one.result.upper():8}{one.name:10}{one_line(one.detail)}", flush=True)
            if one.remedy:
                print(f"{'':18}-> {one_line(one.remedy)}")
    failed = any(one.result == "fail" for one in checks)
    if args.json:
        print(json.dumps({"passed": not failed, "checks": [asdict(one) for one in checks]}))
    return SOME_FAILED if failed else SUCCESS
