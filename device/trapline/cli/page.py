"""`trapline page`"""

import sys
from argparse import Namespace

from trapline.cli import SUCCESS
from trapline.cli.options import config_of
from trapline.errors import ConfigError
from trapline.web.access import print_link
from trapline.web.page.host import access_of, last_access


def page(args: Namespace) -> int:
    config = config_of(args)
    access = access_of(config) if args.web else last_access(config)
    if args.new_token:
        # In another folder than the trap's, a new token would leave the earlier links open.
        if not access.token_file.exists():
            raise ConfigError(
                f"{access.token_file.parent} has no token to replace; give the --config or "
                "--state of `trapline run`"
            )
        access.renew_token()
    print_link(access, sys.stdout)
    return SUCCESS
