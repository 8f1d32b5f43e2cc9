"""What every runner must do, and the choice between them. TensorRT here is a strict fake."""

import gc
import json
import logging
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import fake_tensorrt
from trapline import Counter
from trapline.bundle import STARTER, bundle_files, load_bundle, sha256_of
from trapline.errors import ConfigError, TraplineError
from trapline.runners.tensor_rt import cache
from trapline.vision import detect, networks, probes
from trapline.vision.model import Model

VERSIONS = ["10.3.0", "10.16.1.11", "11.4.0.106"]


@pytest.fixture(scope="module")
def cpu():
    return Model(backend="cpu")


@pytest.fixture(autouse=True)
def quick_and_private(monkeypatch, tmp_path, made={}, probe_of=probes.probe_of):  # noqa: B006
    """The probes' expected answers take a second to work out, so the tests share them."""

    def shared(network, manifest, reference):
        if network not in made:
            made[network] = probe_of(network, manifest, reference)
        return made[network]

    monkeypatch.setattr(probes, "probe_of", shared)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def gpu(monkeypatch):
    return fake_tensorrt.install(monkeypatch, VERSIONS[0])


@pytest.fixture
def engines(tmp_path):
    return tmp_path / "cache/trapline/engines"


@pytest.fixture(params=["cpu", *VERSIONS])
def backend(request, monkeypatch):
    if request.param == "cpu":
        return "cpu"
    fake_tensorrt.install(monkeypatch, request.param)
    return "tensorrt"


def crops(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, 96, 96, 3), np.uint8)


def same(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-3)


def with_variants(folder, *variants):
    """The starter, with copies of its graphs as variants. Padding tells them apart by size."""
    bundle = shutil.copytree(STARTER, folder / "bundle")
    manifest = {**json.loads((bundle / "manifest.json").read_text()), "variants": []}
    for number, (network, precision, backend) in enumerate(variants, start=1):
        path = bundle / f"{network}.{precision}.onnx"
        # Protobuf's field 6 is the model's doc_string.
        doc = bytes([6 << 3 | 2, number]) + b" " * number
        path.write_bytes((bundle / f"{network}.onnx").read_bytes() + doc)
        keys = {"network": network, "precision": precision, "backend": backend}
        manifest["variants"].append({**keys, "sha256": sha256_of(path)})
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    return bundle


def test_every_back_end_counts_a_card(backend, card):
    result = Counter(backend=backend).count(card.pixels)
    assert (result.counts, result.abstentions) == (card.counts, card.abstentions)


def test_every_back_end_takes_any_batch_and_keeps_its_answers_apart(backend, cpu, card):
    model = Model(backend=backend)
    batches = [crops(16), crops(1, seed=1), crops(35, seed=2), crops(3)[:, ::-1, :, ::-1]]
    for answer, batch in zip([model._classifier(b) for b in batches], batches, strict=True):
        assert answer.dtype == np.float32
        same(answer, np.concatenate([cpu._classifier(one[None]) for one in batch]))
    for height, width in (32, 32), (32, 640), (320, 64):
        tile = card.pixels[None, :height, :width]
        same(model._detector(tile), cpu._detector(tile))


def test_threads_get_their_own_answers(backend, cpu):
    model, batches = Model(backend=backend), [crops(2, seed) for seed in range(12)]
    with ThreadPoolExecutor(4) as pool:
        same(list(pool.map(model._classifier, batches)), list(map(cpu._classifier, batches)))


def test_no_tile_is_outside_the_detectors_profile(cpu):
    low, _, high = probes.profile_of("detector", cpu.manifest)
    sides = {
        min(length, end + detect.HALO_PX) - max(0, start - detect.HALO_PX)
        for length in range(32, 40_000, 32)
        for start, end in detect._spans(length)
    }
    assert (min(sides), max(sides)) == (low[1], high[1]) == (low[2], high[2])


def test_the_cpu_is_chosen_quietly_where_nothing_else_is_expected(monkeypatch, caplog, tmp_path):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setattr(networks, "_JETSON_RELEASE", tmp_path / "none")
    monkeypatch.setattr("platform.release", lambda: "6.6.51+rpt-rpi-2712")
    model = Model()
    assert model.backend.startswith("onnxruntime 1.")
    assert (model.fallback, caplog.text) == (None, "")


def test_tensorrt_is_chosen_where_it_is_installed_and_only_imported_then(gpu):
    assert Model(backend="cpu").backend.startswith("onnxruntime")
    assert not gpu.calls
    model = Model()
    assert (model.backend, model.fallback) == ("tensorrt 10.3.0", None)
    script = "import sys, trapline.vision.model as m; m.Model(backend='cpu'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "onnxruntime" in loaded
    assert not {"tensorrt", "cuda", "onnx", "trapline.runners.tensor_rt"} & set(loaded)


def test_an_unknown_back_end_is_refused():
    with pytest.raises(ConfigError, match="use one of auto, cpu, tensorrt"):
        Model(backend="gpu")


@pytest.mark.parametrize(
    ("missing", "version", "cause"),
    [
        ("tensorrt", "10.3.0", "--system-site-packages"),
        ("cuda.bindings.runtime", "10.3.0", "install cuda-bindings"),
        ("nothing", "8.6.2", "8.6.2 is too old"),
    ],
)
def test_a_jetson_without_its_parts_says_so(monkeypatch, caplog, missing, version, cause):
    fake_tensorrt.install(monkeypatch, version)
    monkeypatch.setitem(sys.modules, missing, None)
    monkeypatch.setattr("platform.release", lambda: "5.15.148-tegra")
    assert cause in Model().fallback
    assert [r.levelno for r in caplog.records if cause in r.message] == [logging.ERROR]
    with pytest.raises(TraplineError, match=cause):
        Model(backend="tensorrt")


def test_any_call_that_fails_at_the_start_is_named_and_leaks_nothing(gpu, tmp_path, caplog):
    Model(engines=tmp_path / "first")
    # The log would keep errors alive, and with them the buffers.
    caplog.set_level(logging.CRITICAL)
    names = set(gpu.calls)
    assert len(names) == 21
    unnamed = {"get_tensor_dtype": "bytes into FP32"}
    for name in sorted(names):
        gpu.fails = name.__eq__
        model = Model(engines=tmp_path / name)
        assert unnamed.get(name, name) in model.fallback
        assert model.backend.startswith("onnxruntime")
        assert not list((tmp_path / name).glob("*.plan"))
        gc.collect()
        assert not (gpu.memory or gpu.pinned or gpu.streams)


def test_any_call_that_fails_in_a_run_still_gives_the_right_answer(gpu, cpu, caplog):
    model, start = Model(), len(gpu.calls)
    model._classifier(crops(2))
    calls = gpu.calls[start:]
    assert len(calls) == 6, "no buffer is made for a batch"
    for position, name in enumerate(calls, start=1):
        model = Model()
        # What a failed call would leave in the buffers.
        model._classifier(crops(2))
        gpu.calls.clear()
        gpu.fails = lambda _, doomed=position: len(gpu.calls) == doomed
        same(model._classifier(crops(2, seed=1)), cpu._classifier(crops(2, seed=1)))
        assert name in model.fallback
        assert model.backend.startswith("onnxruntime")
        assert caplog.records[-1].levelno == logging.ERROR
        made = len(gpu.calls)
        model._detector(crops(1))
        assert len(gpu.calls) == made


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_overflow_is_no_empty_card(gpu, card, value):
    lenient, strict = Counter(), Counter(backend="tensorrt")
    gpu.spoil = lambda _, output: np.full_like(output, value)
    assert lenient.count(card.pixels).counts == card.counts
    with pytest.raises(TraplineError, match="not finite"):
        strict.count(card.pixels)


@pytest.mark.parametrize("version", VERSIONS)
def test_an_fp32_bundle_gets_fp16_where_the_builder_has_the_flag(monkeypatch, version):
    gpu = fake_tensorrt.install(monkeypatch, version)
    assert Model().backend == f"tensorrt {version}"
    flagged = ["FP16", "PREFER_PRECISION_CONSTRAINTS"], ["normalise", "decode"]
    expected = ([], []) if version.startswith("11") else flagged
    assert [(build.flags, build.fp32) for build in gpu.builds] == [expected] * 2


def test_variants_go_to_their_back_end_and_one_left_out_is_not_made_by_flag(gpu, tmp_path):
    bundle = with_variants(
        tmp_path,
        ("classifier", "int8", "cpu"),
        ("detector", "int8", "tensorrt"),
        ("detector", "fp16", "tensorrt"),
    )
    assert Model(bundle).manifest.model_id == load_bundle(STARTER).manifest.model_id
    sizes = [(bundle / name).stat().st_size for name in ("detector.int8.onnx", "classifier.onnx")]
    assert [(build.bytes, build.flags) for build in gpu.builds] == [(size, []) for size in sizes]
    assert sorted(bundle_files(load_bundle(bundle).manifest)) == sorted(
        path.name for path in bundle.iterdir() if path.suffix != ".md"
    )
    (bundle / "detector.fp16.onnx").write_bytes(b"")
    with pytest.raises(TraplineError, match=r"fp16\.onnx fails its checksum"):
        load_bundle(bundle)


def test_the_cpu_runs_a_variant_made_for_it(tmp_path):
    bundle = with_variants(tmp_path, ("classifier", "int8", "cpu"))
    shutil.copy(bundle / "detector.onnx", bundle / "classifier.int8.onnx")
    manifest = json.loads((bundle / "manifest.json").read_text())
    manifest["variants"][0]["sha256"] = manifest["detector"]["sha256"]
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(TraplineError, match="lists 3 species"):
        Model(bundle, "cpu")


def test_boxes_rounded_to_fp16_give_way_to_fp32_which_is_then_kept(gpu, caplog):
    gpu.spoil = lambda build, out: out.astype(np.float16).astype(out.dtype) if build.flags else out
    assert Model().fallback is None
    assert "the FP16 detector is rejected" in caplog.text
    assert [bool(build.flags) for build in gpu.builds] == [True, False, True]
    assert Model().fallback is None
    assert len(gpu.builds) == 3


@pytest.mark.parametrize(
    ("what", "where"), [("scores", np.s_[:, 4]), ("boxes", np.s_[:, 2]), ("logits", np.s_[:, 5:])]
)
def test_an_engine_that_is_wrong_at_every_precision_is_never_used(gpu, what, where):
    def spoil(_, output):
        output = output.copy()
        output[where] += 1
        return output

    gpu.spoil = spoil
    assert f"its {what} are up to 1 off" in Model().fallback


def test_an_output_of_another_shape_is_no_match_even_if_it_broadcasts(cpu):
    check = probes.probe_of("classifier", cpu.manifest, cpu._classifier)
    assert "shape" in check.mismatch(lambda batch: cpu._classifier(batch)[:, :1], "fp32")


def test_engines_are_built_once_for_each_graph_gpu_and_version(gpu, monkeypatch, tmp_path, engines):
    def builds(machine, bundle=None):
        before = len(machine.builds)
        Model(bundle, "tensorrt")
        return len(machine.builds) - before

    assert [builds(gpu), builds(gpu)] == [2, 0]
    assert len(list(engines.glob("*.plan"))) == 2
    variants = [(network, "fp16", "tensorrt") for network in ("detector", "classifier")]
    assert builds(gpu, with_variants(tmp_path, *variants)) == 2
    gpu.device.minor = 9
    assert builds(gpu) == 2
    gpu.driver = 13020
    assert builds(gpu) == 2
    upgraded = fake_tensorrt.install(monkeypatch, VERSIONS[1])
    assert [builds(upgraded), builds(upgraded)] == [2, 0]
    assert len(list(engines.glob("*.plan"))) == cache.MAX_ENGINES


def test_a_cached_engine_that_is_damaged_or_wrong_is_rebuilt(gpu, engines):
    Model()
    (plan,) = engines.glob("detector-*.plan")
    plan.write_bytes(plan.read_bytes()[:-1])
    assert (Model().fallback, len(gpu.builds)) == (None, 3)
    gpu.spoil = lambda _, output: output + np.float32(len(gpu.builds) == 3)
    assert (Model().fallback, len(gpu.builds)) == (None, 4)
    assert plan.exists()


def test_a_cache_that_cannot_be_written_only_costs_time(gpu, tmp_path, caplog):
    (tmp_path / "file").touch()
    assert Model(engines=tmp_path / "file/engines").backend == "tensorrt 10.3.0"
    assert "engines cannot be kept" in caplog.text


def test_a_build_that_keeps_ending_the_process_is_given_up(gpu, engines, caplog):
    def end_process(name):
        if name == "build_serialized_network":
            left.update({path: path.read_bytes() for path in engines.glob("*.unfinished")})
            raise SystemExit
        return False

    left, gpu.fails = {}, end_process
    for _ in range(cache.MAX_UNFINISHED):
        with pytest.raises(SystemExit):
            Model()
        # A crash cleans nothing up.
        for path, content in left.items():
            path.write_bytes(content)
    gpu.fails = lambda _: False
    assert Model().fallback is None
    assert "the process ended during 3 builds" in caplog.text
    assert [bool(build.flags) for build in gpu.builds] == [False, True]
