"""`trapline page`"""

import sys
from argparse import Namespace

from trapline.cli import SUCCESS
from trapline.config import TrapConfig
from trapline.settings import load_settings
from trapline.web.access import print_link
from trapline.web.page.host import access_of


def page(args: Namespace) -> int:
    config = load_settings(TrapConfig, args.config, state=args.state, web={"listen": args.web})
    access = access_of(config)
    if args.new_token:
        access.renew_token()
    print_link(access, sys.stdout)
    return SUCCESS
