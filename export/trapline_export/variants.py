"""Check the FP32 graphs' decisions, then add each lower precision that keeps them."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.bundle import NETWORKS, Manifest, Network, Variant, graph_file, sha256_of
from trapline.errors import BundleError, TraplineError
from trapline.runners import BackendError, Runner
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.runners.tensor_rt.build import Source, build_plan
from trapline.runners.tensor_rt.engine import EngineRunner
from trapline.runners.tensor_rt.gpu import Gpu
from trapline.vision.crop import crop
from trapline.vision.probes import probe_of
from trapline.vision.vote import BATCH
from trapline_export.agreement import (
    MIN_AGREEMENT,
    Runners,
    Sample,
    compare,
    decisions,
    find_insects,
)
from trapline_export.half import rounding_runner, write_fp16
from trapline_export.int8 import write_int8

log = logging.getLogger(__name__)

# Less than this is within the noise of a timing, and not worth any decision.
MIN_SPEEDUP = 1.1
_TIMINGS = 7
_RANGE_TILE_PX = 768

Item = TypeVar("Item")


class Trials:
    """A graph is tried along with the other network's best so far, as the trap will pair them.

    With a GPU, lower precisions are tried as engines on it; without, on the CPU.
    """

    def __init__(
        self,
        folder: Path,
        manifest: Manifest,
        torch: Runners,
        photos: list[Sample],
        gpu: Gpu | None,
    ) -> None:
        self._folder, self._manifest, self._photos, self._gpu = folder, manifest, photos, gpu
        self._expected = decisions(torch, photos, manifest)
        self._fp32 = {name: OnnxRunner(folder / graph_file(name)) for name in NETWORKS}
        agreement = compare(self._expected, decisions(self._fp32, photos, manifest))
        if not agreement.passes:
            raise BundleError(
                f"no bundle is written: in FP32, {agreement}, and {MIN_AGREEMENT:.0%} must"
            )
        log.info("FP32: %s", agreement)
        self.figures: dict[str, Any] = {"fp32": asdict(agreement)}
        self.variants: list[Variant] = []
        self._probes = {name: probe_of(name, manifest, self._fp32[name]) for name in NETWORKS}
        self._best: dict[str, dict[Network, Runner]] = {
            backend: {**self._fp32} for backend in ("cpu", "tensorrt")
        }

    def add_fp16(self, network: Network) -> None:
        graph = self._folder / graph_file(network, "fp16")
        write_fp16(self._folder / graph_file(network), graph)
        self._try(
            Variant(network=network, precision="fp16", backend="tensorrt", sha256=sha256_of(graph))
        )

    def add_int8(self, network: Network, photos: Sequence[Sample]) -> None:
        """The photos set each tensor's range."""
        graph = self._folder / graph_file(network, "int8")
        write_int8(self._folder / graph_file(network), graph, self._batches(network, photos))
        backend: Literal["cpu", "tensorrt"] = "tensorrt" if self._gpu else "cpu"
        self._try(
            Variant(network=network, precision="int8", backend=backend, sha256=sha256_of(graph))
        )

    def _try(self, variant: Variant) -> None:
        figures: dict[str, Any] = {"run_on": self._gpu.name if self._gpu else "cpu"}
        self.figures[variant.file] = figures
        try:
            runner = self._load(
                Source(self._folder / variant.file, variant.precision), variant.network
            )
            fault = self._fault(variant, runner, figures)
        except TraplineError as error:
            fault = str(error)
        if fault:
            figures["left_out"] = fault.replace(str(self._folder), "")
            log.warning("%s is left out: %s", variant.file, fault)
        else:
            self._best[variant.backend][variant.network] = runner
            self.variants.insert(0, variant)

    def _fault(self, variant: Variant, runner: Runner, figures: dict[str, Any]) -> str | None:
        network, probe = variant.network, self._probes[variant.network]
        pair = {**self._best[variant.backend], network: _finite(runner)}
        agreement = compare(self._expected, decisions(pair, self._photos, self._manifest))
        figures.update(asdict(agreement))
        log.info("%s: %s", variant.file, agreement)
        if variant.precision == "int8":
            rival = self._best[variant.backend][network]
            if self._gpu and rival is self._fp32[network]:
                rival = self._load(Source(self._folder / graph_file(network), "fp32"), network)
            figures["speedup"] = round(speedup(runner, rival, probe.batches[0]), 2)
        if not agreement.passes:
            return "it decides too differently from torch"
        if figures.get("speedup", MIN_SPEEDUP) < MIN_SPEEDUP:
            return f"it is no faster: {figures['speedup']} times the speed"
        # The trap would reject its engine by the same test.
        return probe.mismatch(runner, variant.precision)

    def _load(self, source: Source, network: Network) -> Runner:
        if self._gpu is None:
            return (rounding_runner if source.precision == "fp16" else OnnxRunner)(source.graph)
        profile = self._probes[network].profile
        log.info("building %s for %s", source.graph.name, self._gpu.name)
        return EngineRunner(
            self._gpu, build_plan(self._gpu.library, source, profile), profile.largest
        )

    def _batches(self, network: Network, photos: Sequence[Sample]) -> Iterator[Pixels]:
        side, margin = self._manifest.classifier.crop_px, self._manifest.classifier.crop_margin
        # Drawn insects too, so that there are ranges even if these photos have none.
        yield self._probes[network].batches[-1]
        for pixels, scan, boxes in find_insects(self._fp32["detector"], photos, self._manifest):
            if network == "detector":
                top, left = (max(0, length - _RANGE_TILE_PX) // 2 for length in scan.shape[:2])
                yield scan[None, top : top + _RANGE_TILE_PX, left : left + _RANGE_TILE_PX].copy()
            elif len(boxes):
                some = spread(list(boxes), 2 * BATCH)
                yield np.stack([crop(pixels, box, side, margin) for box in some])


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most so many, from all over the sequence."""
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def speedup(runner: Runner, rival: Runner, batch: Pixels) -> float:
    """By the best of several turns each, which other work on the machine disturbs least."""
    seconds = np.empty((_TIMINGS, 2))
    for turn, side in np.ndindex(seconds.shape):
        start = time.perf_counter()
        (runner, rival)[side](batch)
        seconds[turn, side] = time.perf_counter() - start
    ours, theirs = seconds.min(axis=0)
    return float(theirs / ours)


def _finite(runner: Runner) -> Runner:
    def run(batch: Pixels) -> Floats:
        if not np.isfinite(output := runner(batch)).all():
            raise BackendError("it overflows")
        return output

    return run
