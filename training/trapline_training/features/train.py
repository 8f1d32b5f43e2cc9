"""Train the feature network with no labels.

It first learns to give, from any view of a crop, what two slower networks see in that crop. Its
last layer then keeps the directions in which crops differ most, and views of one crop least.
"""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.linalg
import timm
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from tqdm import trange

from trapline.arrays import Floats, Pixels
from trapline.vision.teaching.features import MARGIN, PICTURE_MARGIN, SIDE_PX, WIDTH, middle_of
from trapline_training.features.network import FeatureNetwork, on_grey_card
from trapline_training.features.views import random_view

TEACHER, _TEACHER_PX, _TEACHER_LAYERS = "vit_small_patch14_dinov2.lvd142m", 98, [5, 8, 11]
# The second teacher is the network as it begins, shown larger crops in several views.
_LARGE_PX, _VIEWS = 96, 3
STEPS, _BATCH = 2000, 32
_LEARNING_RATES = [6e-4, 1e-4]
# Added to the spread between views, so that no direction is trusted without limit.
_SPREAD_FLOOR = 0.05


def train_features(pictures: Sequence[Pixels], rng: np.random.Generator) -> FeatureNetwork:
    network = FeatureNetwork(WIDTH).eval().to(memory_format=torch.channels_last)
    large = views_through(network.pooled, pictures, _LARGE_PX, rng)
    steady = _steady_directions(large)(torch.from_numpy(large.mean(axis=0)))
    targets = normalize(torch.cat([_dino(pictures), normalize(steady)], dim=1))
    _distil(network, pictures, targets, rng)
    network.projection = _steady_directions(views_through(network.pooled, pictures, SIDE_PX, rng))
    return network


def views_through(
    part: Callable[[Tensor], Tensor],
    pictures: Sequence[Pixels],
    side_px: int,
    rng: np.random.Generator,
    views: int = _VIEWS,
) -> Floats:
    """Return what a network gives for random views, as views x pictures x features."""
    return np.stack([_infer(part, _views(pictures, side_px, rng)).numpy() for _ in range(views)])


def _views(pictures: Sequence[Pixels], side_px: int, rng: np.random.Generator) -> Pixels:
    return np.stack([random_view(one, PICTURE_MARGIN / MARGIN, side_px, rng) for one in pictures])


@torch.no_grad()
def _infer(part: Callable[[Tensor], Tensor], crops: Pixels) -> Tensor:
    return torch.cat([part(batch) for batch in torch.from_numpy(crops).split(_BATCH)])


def _dino(pictures: Sequence[Pixels]) -> Tensor:
    """Return the main components of DINOv2's middle and late layers, which beat its last alone."""
    teacher = timm.create_model(TEACHER, pretrained=True, img_size=_TEACHER_PX).eval()

    def tokens(batch: Tensor) -> Tensor:
        layers = teacher.get_intermediate_layers(
            on_grey_card(batch), _TEACHER_LAYERS, return_prefix_tokens=True, norm=True
        )
        return torch.stack([x for patches, own in layers for x in (patches.mean(1), own[:, 0])], 1)

    seen = _infer(tokens, np.stack([middle_of(one, _TEACHER_PX) for one in pictures]))
    seen = normalize((seen - seen.mean(dim=0)) / seen.std(dim=0), dim=2).flatten(1)
    components, sizes, _ = torch.svd_lowrank(seen, WIDTH + 12)
    return normalize((components * sizes**0.75)[:, :WIDTH])


def _distil(
    network: FeatureNetwork, pictures: Sequence[Pixels], targets: Tensor, rng: np.random.Generator
) -> None:
    """Batch statistics stay as they are, and so do the layers that are slowest to train."""
    depthwise = [one for one in network.modules() if isinstance(one, nn.Conv2d) and one.groups > 1]
    for layer in (network.stem, network.stages[:2], network.projection, *depthwise):
        layer.requires_grad_(False)
    pooled = torch.from_numpy(views_through(network.pooled, pictures, SIDE_PX, rng, views=1)[0])
    mean, spread = pooled.mean(dim=0), pooled.std(dim=0)
    # A head that begins at random would spoil the pretrained layers, so it begins at its best fit.
    head, known = nn.Linear(len(mean), targets.shape[1], bias=False), (pooled - mean) / spread
    ridge = known.T @ known + 100 * torch.eye(len(mean))
    head.weight.data = torch.linalg.solve(ridge, known.T @ targets).T.contiguous()

    groups = [[one for one in part.parameters() if one.requires_grad] for part in (network, head)]
    optimiser = torch.optim.Adam([{"params": group} for group in groups])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATES, STEPS, pct_start=0.1)
    for _ in trange(STEPS, desc="distilling", mininterval=5):
        rows = rng.integers(len(pictures), size=_BATCH)
        batch = torch.from_numpy(_views([pictures[row] for row in rows], SIDE_PX, rng))
        given = head((network.pooled(batch) - mean) / spread)
        optimiser.zero_grad()
        (1 - torch.cosine_similarity(given, targets[rows]).mean()).backward()
        optimiser.step()
        schedule.step()


def _steady_directions(views: Floats) -> nn.Linear:
    """Fit a linear discriminant in which each picture is a class, and its views the members."""
    mean, spread = views.mean(axis=(0, 1)), views.std(axis=(0, 1))
    standard = (views - mean) / spread
    middles = standard.mean(axis=0)
    offsets = (standard - middles).reshape(-1, len(mean))
    within = offsets.T @ offsets / (len(offsets) - len(middles)) + _SPREAD_FLOOR * np.eye(len(mean))
    directions = scipy.linalg.eigh(np.cov(middles.T), within)[1][:, : -WIDTH - 1 : -1]
    layer = nn.Linear(len(mean), WIDTH).requires_grad_(False)
    layer.weight.copy_(torch.from_numpy(directions.T / spread))
    layer.bias.copy_(torch.from_numpy(-(mean / spread) @ directions))
    return layer
