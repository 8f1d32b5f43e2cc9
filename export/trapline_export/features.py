"""Make the feature network and the strangers that ship for teaching.

python -m trapline_export.features DATA... --config training/starter.toml --out FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from trapline.arrays import Floats, Indices
from trapline.files import make_folder
from trapline.settings import load_settings
from trapline.vision.model import Model
from trapline.vision.teaching.features import NETWORK, SIDE_PX, STRANGERS, middle_of
from trapline_export.graphs import verify_graph, write_graph
from trapline_training.features.crops import collect_pictures
from trapline_training.features.train import train_features, views_through
from trapline_training.recipe import Recipe

_STRANGERS = 1500


def most_varied(features: Floats, number: int) -> Indices:
    """Pick each row as unlike those before it as can be, so that no common kind takes up many.

    A user's pest may be among the strangers, and must not be more than a few of them.
    """
    picked, nearest = [0], features @ features[0]
    while len(picked) < min(number, len(features)):
        picked.append(int(nearest.argmin()))
        nearest = np.maximum(nearest, features @ features[picked[-1]])
    return np.sort(picked)


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the files that teaching ships with.")
    parser.add_argument("data", type=Path, nargs="+", help="labelled sets; only boxes are used")
    parser.add_argument("--config", type=Path, help="a recipe, whose `leave_out` is kept out")
    parser.add_argument("--model", type=Path, help="the bundle whose detector finds the crops")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    make_folder(args.out)
    torch.manual_seed(0)
    rng, leave_out = np.random.default_rng(0), load_settings(Recipe, args.config).leave_out
    pictures = collect_pictures(args.data, leave_out, Model(args.model), rng)
    print(f"Learning from {len(pictures)} crops", flush=True)
    network = train_features(pictures, rng)
    graph = args.out / NETWORK.name
    write_graph(network, graph, SIDE_PX, any_size=False)
    views = views_through(network, pictures, SIDE_PX, rng)
    picked = most_varied(
        torch.nn.functional.normalize(torch.from_numpy(views.mean(0))).numpy(), _STRANGERS
    )
    # A random view puts some of them on white and blue cards too.
    np.save(args.out / STRANGERS.name, views[0, picked].astype(np.float16))
    verify_graph(network, graph, np.stack([middle_of(one) for one in pictures[:8]]))


if __name__ == "__main__":
    main()
