"""`trapline model`"""

import logging
from argparse import Namespace
from functools import partial

from trapline.bundle import load_bundle
from trapline.cli import SUCCESS
from trapline.cli.options import config_of
from trapline.errors import BundleError, ConfigError
from trapline.service.bundle_store import BundleStore, chosen_bundle
from trapline.text import one_line, print_table

log = logging.getLogger(__name__)


def model(args: Namespace) -> int:
    config = config_of(args)
    bundles = BundleStore(config.state)
    if (args.action == "install") != (args.bundle is not None):
        raise ConfigError("give a BUNDLE with `install`, and only with it")
    if args.action != "show" and config.model:
        raise ConfigError("the config names a model, which would stay in use; take that line out")
    if str(args.bundle) == "starter" and not args.bundle.exists():
        bundles.use_starter()
    elif args.action == "install":
        from trapline.service.loader import load_model

        bundles.install(args.bundle, prove=partial(load_model, config))
    elif args.action == "rollback":
        bundles.roll_back()

    manifest = load_bundle(chosen_bundle(config)).manifest
    print(f"In use: {one_line(manifest.model_id)}")
    if not config.model and (previous := bundles.previous()):
        try:
            print(f"Before: {one_line(load_bundle(previous).manifest.model_id)}")
        except BundleError:
            print("Before: a bundle that is now damaged")
    rows = [[one.label, one.role, ", ".join(one.taxonomy)] for one in manifest.species]
    print_table(["label", "role", "taxonomy"], rows)
    for one in manifest.taught_species:
        state = "counted" if one.label in manifest.counted_labels else "only guessed"
        print(f"Taught: {one_line(one.label)} ({one.role}, {state})")
    if manifest.warning:
        log.warning("%s", manifest.warning)
    return SUCCESS
