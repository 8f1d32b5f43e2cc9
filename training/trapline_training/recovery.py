"""Turn an exported graph back into a network that can be trained.

An export folds each batch norm into the convolution before it. The folded weights are loaded under
batch norms that only add the bias, and those are later given the statistics of the new data.
"""

import itertools
from pathlib import Path

import onnx
import torch
from onnx.numpy_helper import to_array
from torch import Tensor, nn

from trapline.arrays import Pixels

# About the length of a trained filter. It decides how far a step of the optimiser turns one.
_FILTER_NORM = 2.0


@torch.no_grad()
def load_graph(network: nn.Module, path: Path, prefix: str = "") -> None:
    """Load a graph's weights into a network of its architecture. `prefix` begins their names."""
    graph = onnx.load(path).graph
    stored = {
        one.name.removeprefix(prefix): torch.tensor(to_array(one)) for one in graph.initializer
    }
    own = network.state_dict()
    network.load_state_dict({name: stored[name] for name in own if name in stored}, strict=False)
    # Folded weights have lost their names, but are in the order of the layers.
    folded = [
        node.input[1:]
        for node in graph.node
        if node.op_type == "Conv" and node.input[1] in stored and node.input[1] not in own
    ]
    pairs = [
        (conv, norm)
        for (name, conv), (_, norm) in itertools.pairwise(network.named_modules())
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        if f"{name}.weight" not in stored
    ]
    for (conv, norm), (kernel, bias) in zip(pairs, folded, strict=True):
        gain = stored[kernel].flatten(1).norm(dim=1).clamp(min=1e-12) / _FILTER_NORM
        conv.weight.copy_(stored[kernel] / gain.view(-1, 1, 1, 1))
        norm.reset_running_stats()
        norm.weight.copy_(gain * (1 + norm.eps) ** 0.5)
        norm.bias.copy_(stored[bias])


@torch.no_grad()
def fit_batch_norms(network: nn.Module, pixels: Pixels) -> None:
    """Give each batch norm the statistics of a sample, without changing the network's answers.

    Training normalises by each batch's own statistics, which would otherwise undo what it knows.
    """

    def refit(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        assert norm.running_mean is not None and norm.running_var is not None
        variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
        slope = norm.weight / (norm.running_var + norm.eps).sqrt()
        norm.bias.add_(slope * (mean - norm.running_mean))
        norm.weight.copy_(slope * (variance + norm.eps).sqrt())
        norm.running_mean.copy_(mean)
        norm.running_var.copy_(variance)

    norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]
    hooks = [norm.register_forward_pre_hook(refit) for norm in norms]
    network.eval()(torch.from_numpy(pixels).to(next(network.parameters()).device))
    for hook in hooks:
        hook.remove()
