"""Fit the network that tells a card from other surfaces, and write it into the package.

python tools/card_check/fit.py DATA
"""

import argparse
from pathlib import Path

import numpy as np
import timm
import torch
from cards import draw_card, draw_crowded_card, draw_fresh_card
from scenes import draw_scene
from sketching import photographed
from sklearn.linear_model import LogisticRegression
from sources import read_cards, read_frames, read_leaves
from torch import nn

from trapline.vision.card_check import FACE_PX, GRAPH
from trapline_export.graphs import torch_runner, verify_graph, write_graph

CARDS, FRESH_CARDS, CROWDED_CARDS, SCENES = 3000, 400, 600, 2200
# Drawings are not photos, so the weights are kept small: they must not learn a drawing's quirks.
INVERSE_PENALTY = 0.003
# This share of the drawn cards scores under 0. Many are harder than any real one.
LOW_SHARE = 0.02
# One of the last stage's channels is strange past this many standard deviations. One standard
# deviation of the cards' strangeness costs this much of the regression's log odds.
LAST_STAGE, USUAL_DEVIATIONS, STRANGENESS_COST = 576, 2, 0.7


class Features(nn.Module):
    """The mean of each channel at each stage, from colour and texture up to objects."""

    def __init__(self):
        super().__init__()
        self.net = timm.create_model("mobilenetv3_small_100.lamb_in1k", pretrained=True)
        self.mean, self.std = (
            255 * torch.tensor(self.net.pretrained_cfg[key]).view(3, 1, 1)
            for key in ("mean", "std")
        )

    def forward(self, pixels):
        rgb = pixels.float().permute(0, 3, 1, 2)[:, [2, 1, 0]]
        maps, means = self.net.bn1(self.net.conv_stem((rgb - self.mean) / self.std)), []
        for stage in self.net.blocks:
            maps = stage(maps)
            means.append(maps.mean((2, 3)))
        return torch.cat(means, 1)


def describe(features, number, draw, *sources):
    """Draw that many pictures, and return their features."""
    rng, run = np.random.default_rng(0), torch_runner(features)
    batches = (
        [photographed(draw(*sources, rng), rng) for _ in range(20)] for _ in range(number // 20)
    )
    return np.concatenate([run(np.stack(batch)) for batch in batches])


class Score(nn.Module):
    """Weigh features, so that nearly every card gets more than 0.

    A regression tells cards from the drawn scenes. A room or a face is like neither, but it excites
    channels of the last stage that no drawing does, and that strangeness counts against it.
    """

    def __init__(self, cards, scenes):
        super().__init__()
        cards, rows = torch.from_numpy(cards), torch.from_numpy(np.concatenate([cards, scenes]))
        self.mean, self.spread = rows.mean(0), rows.std(0) + 1e-3
        regression = LogisticRegression(C=INVERSE_PENALTY, max_iter=500)
        regression.fit(self._standard(rows), np.arange(len(rows)) < len(cards))
        self.weights = torch.from_numpy(regression.coef_.T).float()
        self.cost = STRANGENESS_COST / self._strangeness(cards).std()
        self.zero = self._evidence(cards).quantile(LOW_SHARE)

    def forward(self, rows):
        return self._evidence(rows) - self.zero

    def _evidence(self, rows):
        return self._standard(rows) @ self.weights - self.cost * self._strangeness(rows)

    def _strangeness(self, rows):
        excess = self._standard(rows)[:, -LAST_STAGE:] - USUAL_DEVIATIONS
        return excess.relu().mean(1, keepdim=True)

    def _standard(self, rows):
        return (rows - self.mean) / self.spread


class Check(nn.Module):
    """Give two scores. The second takes crowded cards for cards, and with them some textures."""

    def __init__(self, features, cards, crowded, scenes):
        super().__init__()
        self.features = features
        self.usual = Score(cards, scenes)
        self.crowded = Score(np.concatenate([cards, crowded]), scenes)

    def forward(self, pixels):
        rows = self.features(pixels)
        return torch.cat([self.usual(rows), self.crowded(rows)], 1)


def main(data):
    features = Features().eval()
    faces, insects = read_cards(data, np.random.default_rng(0))
    cards = describe(features, CARDS, draw_card, faces, insects)
    fresh = describe(features, FRESH_CARDS, draw_fresh_card, read_frames(data), insects)
    crowded = describe(features, CROWDED_CARDS, draw_crowded_card)
    scenes = describe(features, SCENES, draw_scene, read_leaves(data))
    network = Check(features, np.concatenate([cards, fresh]), crowded, scenes).eval()
    write_graph(network, GRAPH, FACE_PX, any_size=False)
    verify_graph(network, GRAPH, faces[0][None, :FACE_PX, :FACE_PX])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the real photos")
    main(parser.parse_args().data)
