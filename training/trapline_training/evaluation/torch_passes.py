"""The 100 passes through a run's own network. Measuring a bundle needs no torch."""

import copy
from typing import Literal

import torch
from torch import nn

from trapline.arrays import Floats, Pixels
from trapline_training.classifier.network import Classifier
from trapline_training.classifier.protocol import Sampler

DROPOUT = 0.3
# head: where the network was trained with it. everywhere: after each weight layer.
Dropout = Literal["head", "everywhere"]


def torch_sampler(network: Classifier, dropout: Dropout) -> Sampler:
    def drop(values: torch.Tensor) -> torch.Tensor:
        return nn.functional.dropout(values, DROPOUT)

    network = copy.deepcopy(network)
    for layer in network.modules() if dropout == "everywhere" else ():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            layer.register_forward_hook(lambda _, __, output: drop(output))

    def sample(views: Pixels, seed: int) -> Floats:
        torch.manual_seed(seed)
        return network.infer(lambda one: network.logits(drop(network.features(one))), views).numpy()

    return sample
