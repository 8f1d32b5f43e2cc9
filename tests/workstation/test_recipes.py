import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from trapline.cli.workstation_arguments import RECIPES
from trapline.vision.gate import energy
from trapline_export.graphs import verify_graph, write_graph
from trapline_training import fit
from trapline_training.checkpoints import read_checkpoint
from trapline_training.classifier.batches import ExampleDraw, draw_batch
from trapline_training.classifier.examples import OUTLIER, Examples
from trapline_training.classifier.loss import Loss
from trapline_training.classifier.network import Classifier, Voter
from trapline_training.classifier.train import aim_head, train_classifier, tuned_head
from trapline_training.learner import rate_share
from trapline_training.methods import METHODS
from trapline_training.recipe import ClassifierRecipe
from trapline_training.studies import crops, ood

SMALL = {"model": "test_resnet", "pretrained": False, "crop_px": 32, "batch": 16}
COLOURS = np.array([[200, 30, 30], [30, 200, 30], [30, 30, 200]])


def coloured(sizes, seed=0):
    targets = np.repeat(range(len(sizes)), sizes)
    noise = np.random.default_rng(seed).integers(0, 50, (len(targets), 32, 32, 3))
    pixels = (COLOURS[targets, None, None] + noise).astype(np.uint8)
    return Examples(pixels, targets, [None] * len(targets))


def loss_of(logits, targets, partners=None, shares=1.0, sizes=(1, 1), **settings):
    targets = torch.tensor(targets)
    partners = targets if partners is None else torch.tensor(partners)
    batch = {"targets": targets, "partners": partners, "shares": torch.full([len(targets)], shares)}
    loss = Loss(ClassifierRecipe(**settings), torch.tensor(sizes).float(), OUTLIER in targets)
    return loss(logits, batch).item()


def test_each_loss_follows_its_formula():
    logits = torch.tensor([[3.0, 1.0]])
    first, second = (cross_entropy(logits, torch.tensor([target])).item() for target in (0, 1))
    assert loss_of(logits, [0], [1], 0.3) == pytest.approx(0.3 * first + 0.7 * second)
    assert loss_of(logits, [0], label_smoothing=0.1) == pytest.approx(0.95 * first + 0.05 * second)
    weighed = loss_of(logits, [1], sizes=(9, 1), recipe="reweighted")
    assert weighed == pytest.approx(5 * second)
    adjusted = loss_of(logits, [1], sizes=(9, 1), logit_adjustment=1)
    assert adjusted == pytest.approx(np.log(1 + 9 * np.exp(2)))
    outlier = loss_of(logits, [OUTLIER], margin_weight=0.5)
    assert outlier == pytest.approx(energy(logits.numpy())[0] ** 2)


@pytest.mark.parametrize(("recipe", "rare"), [("plain", 0.1), ("trapline", 0.25), ("ida", 0.5)])
def test_sampling_and_mixup(recipe, rare):
    settings = ClassifierRecipe(recipe=recipe, batch=1000)
    batch = draw_batch(
        ExampleDraw(coloured([90, 10]), settings), settings, np.random.default_rng(0)
    )
    assert batch["targets"].float().mean() == pytest.approx(rare, abs=0.04)
    if recipe == "ida":
        mixed = batch["shares"] * batch["targets"] + (1 - batch["shares"]) * batch["partners"]
        green = batch["pixels"][..., 1].float().mean(dim=(1, 2))
        assert green.numpy() == pytest.approx(54.5 + 170 * mixed.numpy(), abs=5)
        # As Beta(0.1, 0.1) has it.
        assert ((batch["shares"] - 0.5).abs() < 0.4).float().mean() == pytest.approx(0.19, abs=0.04)


@pytest.mark.parametrize("recipe", METHODS)
def test_every_recipe_learns(recipe, tmp_path):
    assert tuple(METHODS) == RECIPES
    lengths = {"steps": 40, "head_steps": 5 * (recipe == "ida-cft")}
    settings = ClassifierRecipe(recipe=recipe, learning_rate=5e-3, **SMALL, **lengths)
    torch.manual_seed(0)
    network, test = Classifier(settings, 3, False), coloured([5, 5, 5], seed=1)
    train_classifier(network, settings, coloured([30, 15, 10]), coloured([3] * 3, 2), 0, tmp_path)
    assert network.infer(network, test.crops).argmax(dim=1).tolist() == test.targets.tolist()
    if recipe == "ida-cft":
        first, second = (
            read_checkpoint(tmp_path / name)["weights"]
            for name in ("classifier.pt", tuned_head(settings))
        )
        changed = {name for name in first if not torch.equal(first[name], second[name])}
        assert changed == {"backbone.fc.weight", "backbone.fc.bias"}


def test_the_papers_lengths_are_epochs_unless_steps_are_given():
    settings = ClassifierRecipe(recipe="ida-cft").for_data(480, on_cards=False)
    assert (settings.steps, settings.head_steps, settings.crop_px) == (100, 1000, 128)
    assert ClassifierRecipe(recipe="ida", steps=7).for_data(480, on_cards=True).steps == 7
    paces = [rate_share(done / 700, "restarts") for done in range(700)]
    assert (np.flatnonzero(np.diff(paces) > 0) + 1).tolist() == [101, 301]


def test_the_best_weights_are_kept_and_not_the_last(tmp_path):
    network, losses, seen = torch.nn.Linear(1, 1), iter([5, 1, 2, 3, 4, 5, 6, 7, 8, 9]), []

    def validate():
        seen.append(network.bias.item())
        return next(losses)

    task = fit.Task(lambda _: {"pixels": torch.ones(2, 1)}, lambda out, _: out.sum(), {}, validate)
    fit.fit(network, task, ClassifierRecipe(recipe="plain", steps=20), 0, tmp_path / "a.pt")
    assert network.bias.item() == seen[1] != seen[-1]


@pytest.mark.parametrize("model", ["test_vit", "test_convnext", "test_efficientnet"])
def test_other_timm_backbones_name_by_their_examples_and_export(model, tmp_path):
    torch.manual_seed(0)
    settings, examples = ClassifierRecipe(**{**SMALL, "model": model}), coloured([2, 2, 2])
    network = Classifier(settings, 3, False)
    aim_head(network, examples, [0, 1, 2])
    assert network.infer(network, examples.crops).argmax(dim=1).tolist() == [0, 0, 1, 1, 2, 2]
    write_graph(voter := Voter(network, 0.3), tmp_path / "a.onnx", 32, any_size=False)
    verify_graph(voter, tmp_path / "a.onnx", examples.crops)


@pytest.fixture
def pictures(tmp_path):
    examples = coloured([15, 10, 10])
    for row, (pixels, target) in enumerate(zip(examples.crops, examples.targets, strict=True)):
        (folder := tmp_path / "pictures" / "abc"[target]).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"{row}.png"), pixels)
    settings = "\n".join(f"{key} = {json.dumps(value)}" for key, value in SMALL.items())
    (tmp_path / "small.toml").write_text(f"[classifier]\n{settings}\n")
    return tmp_path / "pictures"


TWO_RANKS = """
import sys, torch
from trapline.cli import main
from trapline_training import ranks, run
train = run.train_classifier
def and_save(network, *others):
    train(network, *others)
    torch.save(dict(network.named_parameters()), f"{ranks.rank()}.weights")
run.train_classifier = and_save
sys.exit(main(sys.argv[1:]))
"""


def test_two_ranks_learn_one_model_from_different_batches(pictures, trapline, tmp_path):
    with (tmp_path / "small.toml").open("a") as config:
        config.write("steps = 30\nworkers = 1\nlearning_rate = 5e-3\n")
    (tmp_path / "two.py").write_text(TWO_RANKS)
    train = ["train", pictures, "--config", tmp_path / "small.toml", "--out"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, "two.py", *train, "both"], cwd=tmp_path, check=True, timeout=900)
    torch.testing.assert_close(*(torch.load(tmp_path / f"{rank}.weights") for rank in (0, 1)))
    assert trapline(*train, tmp_path / "alone").status == 0
    both, alone = (read_checkpoint(tmp_path / n / "classifier.pt") for n in ("both", "alone"))
    assert not torch.allclose(*(one["weights"]["backbone.fc.weight"] for one in (both, alone)))

    done = trapline("export", tmp_path / "both", "--out", tmp_path / "bundle")
    assert "No other insect was shown" in done.out
    assert json.loads((tmp_path / "both/report.json").read_text())["naming"]["recall"] == 1


@pytest.mark.parametrize(("name", "rows"), [("long-tail", [9]), ("ood", [3, 1, 3]), ("crops", [2])])
def test_studies_give_their_tables(name, rows, pictures, labelled, trapline, tmp_path, monkeypatch):
    for study in (ood, crops):
        monkeypatch.setattr(study, "MODELS", ["overruled"])
    monkeypatch.setattr(crops, "_VOTED_A_PART", 1)
    options = "--config", tmp_path / "small.toml", "--effort", 0.005, "--out", tmp_path / "study"
    data = labelled if name == "crops" else pictures
    done = trapline("study", name, data, "--strangers", labelled, *options)
    tables = json.loads((tmp_path / f"study/{name}.json").read_text())
    assert [len(table) for table in tables.values()] == rows
    assert done.out == (tmp_path / f"study/{name}.md").read_text()
