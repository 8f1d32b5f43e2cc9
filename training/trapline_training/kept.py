"""The weights that a stage ends with: an average, the last or the best."""

import math
from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from trapline_training.recipe import Schedule

VALIDATIONS = 10
_AVERAGE_STEPS = 10


class KeptWeights:
    def __init__(
        self, network: nn.Module, schedule: Schedule, validate: Callable[[], float] | None
    ) -> None:
        self._network, self._schedule, self._validate = network, schedule, validate
        # The average reaches back over about a tenth of the run.
        decay = max(0.0, 1 - 10 * _AVERAGE_STEPS / schedule.steps) * (schedule.keep == "average")
        self._copy = AveragedModel(network, None, None, get_ema_multi_avg_fn(decay), True)
        self.best_loss = math.inf

    @property
    def weights(self) -> dict[str, Tensor]:
        return self._copy.module.state_dict()

    def restore(self, saved: dict[str, Any]) -> None:
        self._copy.module.load_state_dict(saved["weights"])
        self._copy.n_averaged.fill_(1)
        self.best_loss = saved.get("best_loss", math.inf)

    def update(self, before: int, step: int) -> None:
        """Take note of the network, which has just gone from one step to another."""
        steps = self._schedule.steps
        if self._schedule.keep != "best":
            if step // _AVERAGE_STEPS > before // _AVERAGE_STEPS or step == steps:
                self._copy.update_parameters(self._network)
        elif step * VALIDATIONS // steps > before * VALIDATIONS // steps:
            assert self._validate
            if (loss := self._validate()) < self.best_loss:
                self.best_loss = loss
                self._copy.update_parameters(self._network)
            self._network.train()
