"""`trapline simulate`"""

import json
from argparse import Namespace
from dataclasses import asdict, replace
from datetime import datetime, timezone

import numpy as np
from tqdm import tqdm

from trapline import clock
from trapline.cli import SUCCESS
from trapline.cli.extras import require_extra
from trapline.errors import ConfigError
from trapline.files import make_folder, visible_files
from trapline.settings import load_settings
from trapline.simulator.card import SimulatedCard, draw_card
from trapline.simulator.scenery import printed
from trapline.simulator.timelapse import timelapse
from trapline.vision.photo import encode_jpeg

START = datetime(2026, 6, 1, 6, tzinfo=timezone.utc)
DRAWN = {"whitefly": 60, "macrolophus": 15, "nesidiocoris": 8, "fly": 8}
MAX_FRAMES = 10_000


def simulate(args: Namespace) -> int:
    if not 1 <= args.cards <= args.frames <= MAX_FRAMES or args.seed < 0:
        raise ConfigError(
            f"give 1 or more --cards, from as many up to {MAX_FRAMES:,} --frames, "
            "and a --seed of 0 or more"
        )
    if args.recipe and not args.data:
        raise ConfigError("--recipe explains the labels of --data; give that too")
    if args.out.is_dir() and visible_files(args.out):
        raise ConfigError(f"{args.out} is not empty; simulated photos must not mix with others")
    cards = _real_cards(args) if args.data else _drawn_cards(args)
    make_folder(args.out)
    shots = timelapse(
        cards, args.frames, START, args.seed, disturbed=not args.calm, outdoors=args.outdoors
    )
    with (args.out / "truth.jsonl").open("w", encoding="utf-8") as truth:
        for shot in tqdm(shots, total=args.frames, unit="frame", leave=False, disable=None):
            name = f"simulated-{shot.time:%Y%m%dT%H%M%SZ}.jpg"
            (args.out / name).write_bytes(encode_jpeg(shot.pixels, quality=95))
            fields = {"image": name, "time": clock.rfc3339(shot.time), "card": shot.card}
            insects = [asdict(insect) for insect in shot.insects]
            print(json.dumps({**fields, "events": shot.events, "insects": insects}), file=truth)
    print(f"{args.frames} simulated frames and truth.jsonl are in {args.out}")
    return SUCCESS


def _drawn_cards(args: Namespace) -> list[SimulatedCard]:
    seeds = np.random.default_rng(args.seed).integers(2**31, size=args.cards)
    cards = [draw_card(DRAWN, int(seed)) for seed in seeds]
    return [replace(one, bare=printed(one.bare)) for one in cards] if args.outdoors else cards


def _real_cards(args: Namespace) -> list[SimulatedCard]:
    from trapline.labels.folder import read_folder
    from trapline_training.data.labels import Vocabulary, with_species
    from trapline_training.data.take_apart import take_apart
    from trapline_training.recipe import Recipe

    try:
        photos = read_folder(args.data)
    except ModuleNotFoundError:
        # Only YOLO's class names need it.
        require_extra("train", "yaml")
        raise
    vocabulary = Vocabulary(with_species(load_settings(Recipe, args.recipe), photos))
    if len(photos) < args.cards:
        raise ConfigError(f"{args.data} has {len(photos)} photos, and --cards is {args.cards}")
    chosen = np.random.default_rng(args.seed).permutation(len(photos))[: args.cards]
    return [take_apart(photos[index], vocabulary) for index in chosen]
