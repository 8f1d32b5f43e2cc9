"""`trapline page`"""

import sys
from argparse import Namespace

from trapline.cli import SUCCESS
from trapline.cli.options import config_of
from trapline.web.access import print_link
from trapline.web.page.host import access_of


def page(args: Namespace) -> int:
    access = access_of(config_of(args))
    if args.new_token:
        access.renew_token()
    print_link(access, sys.stdout)
    return SUCCESS
