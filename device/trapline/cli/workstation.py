"""`trapline train`, `export`, `evaluate` and `study`, which need the `train` extra."""

import json
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trapline.bundle import STARTER
from trapline.cli import SUCCESS
from trapline.cli.extras import require_extra
from trapline.errors import ConfigError
from trapline.settings import load_settings
from trapline.text import one_line

if TYPE_CHECKING:
    from trapline_training.evaluation.measure import Trial
    from trapline_training.evaluation.subject import Subject


def _require_extra() -> None:
    require_extra("train", "torch", "timm", "ultralytics", "onnx", "sklearn", "matplotlib")


def train(args: Namespace) -> int:
    _require_extra()
    from trapline_training.recipe import RECORD, Recipe

    given = load_settings(
        Recipe,
        args.config,
        seed=args.seed,
        calibrate=args.calibrate,
        leave_out=args.leave_out,
        detector={"model": args.detector},
        classifier={"model": args.classifier, "recipe": args.recipe},
    )
    from trapline_training import ranks, run
    from trapline_training.earlier import Earlier
    from trapline_training.plan import choose_recipe
    from trapline_training.starter import STARTER_RUN

    from_starter = args.start == STARTER_RUN and not (args.start / RECORD).exists()
    with ranks.joined():
        earlier = Earlier(args.start) if args.start and not from_starter else None
        recipe = choose_recipe(given, args.preset, earlier, from_starter)
        run.train(args.data, args.out, recipe, args.species, earlier, from_starter)
        if not ranks.rank():
            print(f"Trained. Next: trapline export {args.out} --out BUNDLE")
    return SUCCESS


def export(args: Namespace) -> int:
    _require_extra()
    from trapline.runners.tensor_rt.gpu import Gpu
    from trapline.vision.model import Model
    from trapline_export import bundle

    # Opened first, so that a machine without TensorRT fails at once.
    gpu = Gpu() if args.tensorrt else None
    manifest, report = bundle.export(args.run, args.out, args.int8, gpu, args.gate)
    print(one_line(f"{manifest.model_id} is in {args.out}; it names {', '.join(manifest.labels)}"))
    if args.tensorrt:
        print(f"Its engines are built and checked, for {Model(args.out, 'tensorrt').backend}")
    _print_verdict(report, args.run)
    return SUCCESS


def evaluate(args: Namespace) -> int:
    _require_extra()
    from trapline.labels.folder import refuse_inside
    from trapline_training.evaluation.measure import measure
    from trapline_training.evaluation.report import write_report
    from trapline_training.evaluation.subject import Subject
    from trapline_training.evaluation.trial import given_trial, stranger_pictures
    from trapline_training.recipe import RECORD

    if str(args.model) == "starter" and not args.model.exists():
        args.model = STARTER
    is_run = (args.model / RECORD).exists()
    if not is_run and (not args.data or args.dropout == "everywhere"):
        raise ConfigError(
            f"{args.model} is not a run. A bundle needs labelled folders to be measured on, and "
            "has dropout in its head only"
        )
    if args.vote < 0:
        raise ConfigError("--vote must be 0 or more")
    refuse_inside(args.out, args.data)
    strangers = {str(folder): stranger_pictures(folder) for folder in args.strangers or ()}
    with tempfile.TemporaryDirectory() as scratch:
        if is_run:
            subject, trial = _trial_of_run(args, Path(scratch))
        else:
            subject = Subject(args.model)
            trial = given_trial(subject, args.data, None, args.species)
        trial.strangers, trial.voted, trial.views = strangers, args.vote, args.views
        report = write_report(measure(subject, trial), args.out)
    if args.json:
        print(json.dumps(report))
    else:
        _print_verdict(report, args.out)
    return SUCCESS


def _trial_of_run(args: Namespace, scratch: Path) -> tuple["Subject", "Trial"]:
    """Stage the bundle that a run would give, and choose the photos to measure it on."""
    from trapline_export.staging import stage
    from trapline_training.data.labels import Vocabulary
    from trapline_training.evaluation.subject import Subject
    from trapline_training.evaluation.torch_passes import torch_sampler
    from trapline_training.evaluation.trial import given_trial, own_trial
    from trapline_training.record import load_classifier

    staged = stage(args.model, scratch)
    subject = Subject(scratch)
    if args.data:
        trial = given_trial(subject, args.data, staged.recipe, args.species)
        trial.fitting = staged.parts.training, Vocabulary(staged.recipe)
    else:
        trial = own_trial(subject, staged.recipe, staged.parts)
    if args.dropout == "everywhere":
        trial.everywhere = torch_sampler(load_classifier(args.model, staged.recipe), args.dropout)
    return subject, trial


def study(args: Namespace) -> int:
    _require_extra()
    from trapline_training.studies import run_study

    if not 0 < args.effort <= 1000:
        raise ConfigError("--effort must be above 0, and at most 1000")
    print(run_study(args.name, args.data, args.out, args.strangers or [], args.effort, args.config))
    return SUCCESS


def _print_verdict(report: dict[str, Any], folder: Path) -> None:
    from trapline_training.evaluation.report import PAGE

    print(report["verdict"]["headline"])
    for check in report["verdict"]["checks"]:
        print(one_line("  {outcome:9} {question} {finding}".format(**check)))
    for note in report["notes"]:
        print(one_line(note))
    print(f"The report is {folder / PAGE}")
