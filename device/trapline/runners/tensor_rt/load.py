"""Get a checked engine for each network: from the cache, or else by building one."""

import hashlib
import logging
import platform
from collections.abc import Mapping
from pathlib import Path

from trapline.bundle import NETWORKS, Bundle, Network, graph_file, sha256_of
from trapline.runners import BackendError, Runner
from trapline.runners.probe import Probe, Profile
from trapline.runners.tensor_rt.build import REVISION, Source, build_plan
from trapline.runners.tensor_rt.cache import EngineCache
from trapline.runners.tensor_rt.engine import EngineRunner
from trapline.runners.tensor_rt.gpu import Gpu

log = logging.getLogger(__name__)

# The last two are how the bindings report a failure, where they do raise.
_FAILURES = BackendError, RuntimeError, ValueError


def load_engines(
    bundle: Bundle, folder: Path | None, probes: Mapping[Network, Probe]
) -> tuple[str, dict[Network, Runner]]:
    """Return the back end's name, and the runners."""
    gpu, cache = Gpu(), EngineCache(folder)
    runners: dict[Network, Runner] = {}
    keys = []
    with cache.locked():
        for network in NETWORKS:
            key, runners[network] = _best_engine(gpu, cache, bundle, network, probes[network])
            keys.append(key)
        cache.prune(keys)
    return f"tensorrt {gpu.library.version}", runners


def _sources(gpu: Gpu, bundle: Bundle, network: Network) -> list[Source]:
    """List the graphs that an engine could be built from, fastest first."""
    plain = bundle.folder / graph_file(network)
    variants = bundle.variants(network, "tensorrt")
    sources = [Source(bundle.folder / one.file, one.precision) for one in variants]
    # Where export tried FP16 and left it out, it changes decisions.
    vouched = bundle.manifest.variants is None or any(one.precision == "fp16" for one in variants)
    if vouched and gpu.library.has_fp16_flag:
        sources.append(Source(plain, "fp16", by_flag=True))
    return [*sources, Source(plain, "fp32")]


def _best_engine(
    gpu: Gpu, cache: EngineCache, bundle: Bundle, network: Network, probe: Probe
) -> tuple[str, Runner]:
    ladder = _sources(gpu, bundle, network)
    digest = _digest(gpu, ladder, probe.profile)
    sources = {f"{network}-{digest}-{rung}-{one.precision}": one for rung, one in enumerate(ladder)}
    # Any cached engine comes before any build, or a rejected one would be built at each start.
    for key, source in sources.items():
        if (plan := cache.read(key)) is not None:
            try:
                return key, _checked(gpu, plan, source, probe)
            except _FAILURES as error:
                log.warning("the cached engine %s is discarded: %s", key, error)
                cache.discard(key)
    cause = ""
    for key, source in sources.items():
        what = f"{source.precision.upper()} {network}"
        log.info("building the %s for %s; this can take minutes", what, gpu.name)
        try:
            with cache.building(key):
                plan = build_plan(gpu.library, source, probe.profile)
                runner = _checked(gpu, plan, source, probe)
        except _FAILURES as error:
            cause = str(error)
            log.warning("the %s is rejected: %s", what, cause)
        else:
            cache.write(key, plan)
            return key, runner
    raise BackendError(f"no engine for the {network}: {cause}")


def _checked(gpu: Gpu, plan: bytes, source: Source, probe: Probe) -> Runner:
    runner = EngineRunner(gpu, plan, probe.profile.largest)
    if mismatch := probe.mismatch(runner, source.precision):
        raise BackendError(f"the engine differs from ONNX Runtime: {mismatch}")
    return runner


def _digest(gpu: Gpu, sources: list[Source], profile: Profile) -> str:
    """Digest all that an engine depends on, and its rival graphs, so that a new one is tried."""
    machine = gpu.name, gpu.driver, gpu.library.version, platform.machine()
    recipe = [(sha256_of(one.graph), one.by_flag) for one in sources], tuple(profile), REVISION
    return hashlib.sha256(repr((machine, recipe)).encode()).hexdigest()[:16]
