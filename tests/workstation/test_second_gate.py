"""The second gate, behind a classifier that gives everything its first species' name."""

from dataclasses import replace

import pytest
import torch

from trapline.labels.folder import read_folder
from trapline.labels.photos import Shot
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.gate import energy
from trapline_export.graphs import torch_runner, write_graph
from trapline_export.second_gate import add_second_gate
from trapline_training.classifier.examples import cut_examples
from trapline_training.data.labels import Vocabulary, with_species
from trapline_training.recipe import Recipe


class Credulous(torch.nn.Module):
    def __init__(self, species):
        super().__init__()
        self.register_buffer("logits", 10 * torch.eye(species)[[0, 0]])

    def forward(self, pixels):
        return self.logits + 0 * pixels.float().mean(dim=(1, 2, 3))[:, None, None]


def gated(photos, path, **classifier):
    """Return a function that gives the share of some photos' labelled things that pass."""
    recipe = with_species(Recipe(classifier=classifier), photos)
    side, margin = recipe.classifier.side_px, recipe.classifier.crop_margin
    write_graph(network := Credulous(len(recipe.species)), path, side, any_size=False)
    gate = add_second_gate(path, torch_runner(network), recipe, photos)

    def passing(shown):
        crops = cut_examples(shown, Vocabulary(with_species(Recipe(), shown)), side, margin).crops
        logits = OnnxRunner(path)(crops)
        assert logits == pytest.approx(gate.source(crops), abs=0.02)
        assert not logits.argmax(axis=2).any()
        return (energy(logits[:, 0]) < -7).mean()

    return passing


def only(photos, *labels):
    return [replace(one, marks=tuple(m for m in one.marks if m.label in labels)) for one in photos]


@pytest.mark.parametrize("crop", [{}, {"crop_px": 128, "crop_margin": 2.0}])
def test_it_needs_no_by_catch_to_refuse_other_insects(labelled, tmp_path, crop):
    photos = read_folder(labelled)
    passing = gated(only(photos[:3], "macrolophus"), tmp_path / "gated.onnx", **crop)
    assert passing(only(photos[3:], "macrolophus")) >= 0.9
    assert passing(only(photos[3:], "insect", "whitefly")) <= 0.1


def test_a_species_that_is_known_only_from_pictures_is_left_to_the_first_gate(labelled, tmp_path):
    photos = read_folder(labelled)
    pictures = [replace(one, shot=Shot.PICTURE) for one in only(photos[:1], "macrolophus")]
    for others in ([], only(photos[1:3], "whitefly")):
        assert gated(pictures + others, tmp_path / "gated.onnx")(photos[3:4]) == 1


def test_flies_from_white_liners_lend_their_name_to_no_real_stranger(real_data, tmp_path):
    liners = read_folder(real_data / "white-liners")
    unseen = [photo for photo in liners if photo.group in ("liner02", "liner22")]
    passing = gated(
        [photo for photo in liners if photo not in unseen][::2], tmp_path / "gated.onnx"
    )
    assert passing(unseen) >= 0.9
    # The shipped strangers hold nothing from this camera.
    field = [photo for photo in read_folder(real_data / "field") if photo.group == "15e612cd"]
    assert passing(field) <= 0.03
