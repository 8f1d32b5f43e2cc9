"""Measure the ledger on real cards that the starter never trained on. Most trials are simulated.

python tests/benchmarks/ledger.py real|swing|quiet|week|outdoors|swaps|recovery... [--seed N]
"""

import argparse
import itertools
import sys
import tempfile
import traceback
from collections import Counter as Tally
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from folds import DATA
from ledger_cards import KINDS, unseen_cards

sys.path.append(str(Path(__file__).parents[1]))

from support.recovery import EVENTS, check_recovery
from support.replay import START, replay, total
from support.scenes import exposed
from support.time_lapse import score_time_lapse
from trapline.files import find_photos
from trapline.simulator.card import SimulatedCard, draw_card
from trapline.simulator.mount import MAX_LEAN_DEGREES, MAX_TWIST_DEGREES, Mount
from trapline.simulator.scenery import printed, swung
from trapline.simulator.timelapse import BLIND, timelapse
from trapline.vision.model import Model
from trapline.vision.photo import read_photo

BLIND_EVENTS = {"frozen", *(effect.__name__ for effect in BLIND)}
DRAWN = {"whitefly": 20, "macrolophus": 5, "nesidiocoris": 4, "fly": 6}


@contextmanager
def fresh_trap(model):
    with tempfile.TemporaryDirectory() as state, replay(Path(state), model) as trap:
        yield trap


def catches(trap, where="1"):
    return trap.db["catches"].count_where(where)


def real(model, _):
    with fresh_trap(model) as trap:
        print("time-lapse", score_time_lapse(trap, DATA / "time-lapse"))
    fogged, clear = map(read_photo, find_photos(DATA / "fog"))
    for order in ((fogged, clear), (clear, fogged, clear)):
        with fresh_trap(model) as trap:
            # A frame every four hours, for three days each.
            shown = [trap.show(exposed(one), steps=12) for one in order for _ in range(18)]
            alerts = [(one["condition"], one["state"]) for one in trap.messages("alerts")]
            new = catches(trap, "NOT already_there")
            print("fog", Tally(one.quality for one in shown), alerts, end=" ")
            print(f"cards: {len(trap.cards())}, new: {new}")


def swinging(card, rng, outdoors):
    """Yield a card at rest, in twelve gusts, and at rest again three times."""
    mount = Mount(card.bare, outdoors, rng)
    gusts = rng.uniform(-1, 1, (12, 2)) * (MAX_TWIST_DEGREES, MAX_LEAN_DEGREES)
    for swing in [(0, 0), *gusts, *[(0, 0)] * 3]:
        mount.swing = np.array(swing)
        if outdoors:
            yield exposed(mount.photograph(card.insects))
        else:
            view, size = swung(mount.size, *swing), mount.size
            yield exposed(
                cv2.warpPerspective(card.pixels, view, size, None, 1, cv2.BORDER_REPLICATE)
            )


def swing(model, args):
    for kind in [one for one in args.kinds if one != "field"]:
        runs, cards = [], unseen_cards(kind)
        for number in range(args.runs):
            rng = np.random.default_rng([args.seed, number])
            with fresh_trap(model) as trap:
                frames = swinging(cards[number % len(cards)], rng, outdoors=number % 2)
                shown = [trap.show(one) for one in frames]
                usable = [one.quality == "ok" for one in shown]
                new = sum(total(one, "new") for one in shown if one.new)
                late = catches(trap, "already_there") - total(shown[0], "card_total")
                runs.append((len(trap.cards()), new, late, sum(usable[1:-3]), all(usable[-3:])))
        names = "cards", "new", "added as already there", "usable of 12", "recovered"
        print("swing", kind, dict(zip(names, np.transpose(runs).tolist(), strict=True)), flush=True)


def lives(model, args, kind, **settings):
    """Yield a trap after each card's share of the frames, with the card and its messages."""
    cards = unseen_cards(kind)
    for number, card in enumerate(cards):
        frames, seed = args.frames // len(cards), 100 * args.seed + number
        with fresh_trap(model) as trap:
            tally, shown = Tally(), []
            for shot in timelapse([card], frames, START, seed, **settings):
                if trap.frames % 20 == 19:
                    trap.restart()
                shown.append(counts := trap.take(shot))
                sight = "blind" if BLIND_EVENTS & set(shot.events) else "clear"
                tally.update({f"{sight} frames": 1, f"{sight} read as ok": counts.quality == "ok"})
            tally["swaps invented"] = len(trap.cards()) - 1
            tally["withdrawn"] = len(trap.owner) - catches(trap)
            yield trap, card, [one for one in shown if one.new], tally


def quiet(model, args):
    for kind in args.kinds:
        tally = Tally()
        for trap, _, shown, of_frames in lives(model, args, kind, already_there=1):
            tally.update(of_frames)
            tally["catches at first"] += total(shown[0], "card_total")
            tally["published as new"] += sum(total(one, "new") for one in shown)
            tally["false"] += catches(trap, "NOT already_there")
            tally["added as already there"] += catches(trap, "already_there AND first_frame_id > 1")
        print("quiet", kind, dict(tally), flush=True)


def week(model, args, outdoors=False):
    for kind in args.kinds:
        tally = Tally()
        for trap, card, _, of_frames in lives(model, args, kind, outdoors=outdoors):
            tally.update(of_frames)
            rows = list(trap.db["catches"].rows)
            owners = Tally(trap.owner[row["id"]] for row in rows)
            tally["insects"] += len(card.insects)
            tally["found"] += len(set(owners) - {None})
            tally["counted twice"] += sum(n - 1 for owner, n in owners.items() if owner)
            for row in rows:
                if not (owner := trap.owner[row["id"]]):
                    tally["new, and no insect"] += not row["already_there"]
                elif landed := trap.first_shown[owner]:
                    is_dated = not row["already_there"] and abs(row["first_frame_id"] - landed) <= 2
                    tally.update({"arrivals found": 1, "dated within two frames": is_dated})
        print("outdoors" if outdoors else "week", kind, dict(tally), flush=True)


def outdoors(model, args):
    week(model, args, outdoors=True)


def swaps(model, args):
    """Follow each card with every other of its kind, with fresh cards, and with itself turned."""
    tally, size = Tally(), (1728, 1152)
    drawn = [draw_card(DRAWN, 10 * args.seed + number, size) for number in range(4)]
    gridded = [SimulatedCard(printed(one.bare), one.insects) for one in drawn]
    first_insect = SimulatedCard(drawn[0].bare, drawn[0].insects[-1:])
    for cards in [*map(unseen_cards, args.kinds), gridded]:
        for card in cards:
            others = [("swaps", one.pixels) for one in cards if one is not card]
            fresh = [("to the same print", gridded[0].bare)] if cards is gridded else []
            turned = [("turned", np.rot90(card.pixels, n)) for n in (1, 2)]
            for kind, second in itertools.chain(
                others, fresh, [("fresh", first_insect.pixels)], turned
            ):
                with fresh_trap(model) as trap:
                    before, after = trap.show(card.pixels), trap.show(second.copy())
                    tally[f"{kind} at once"] += after.quality == "ok"
                    after = after if after.quality == "ok" else trap.show(exposed(second))
                    is_right = (after.card_id == before.card_id) == (kind == "turned")
                    is_right &= after.quality == "ok" and not catches(trap, "NOT already_there")
                    if not is_right:
                        print(f"wrong: {kind}, card {cards.index(card)}, {after.quality}")
                    tally.update({kind: 1, f"{kind} right": is_right})
    print("swaps", dict(tally))


def recovery(model, args):
    rng, failures = np.random.default_rng(args.seed), []
    for number in range(args.runs):
        events = rng.choice(EVENTS, 8).tolist()
        with fresh_trap(model) as trap:
            try:
                check_recovery(trap, events, number)
            except AssertionError as error:
                failures.append(
                    (number, events, traceback.extract_tb(error.__traceback__)[-1].line)
                )
    print(f"recovery: {args.runs - len(failures)} of {args.runs}", *failures, sep="\n")


def main():
    trials = {one.__name__: one for one in (real, swing, quiet, week, outdoors, swaps, recovery)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="+", choices=trials)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    for option, default in (("--seed", 0), ("--frames", 500), ("--runs", 20)):
        parser.add_argument(option, type=int, default=default)
    args = parser.parse_args()
    for trial in args.trials:
        trials[trial](Model(args.model), args)


if __name__ == "__main__":
    main()
