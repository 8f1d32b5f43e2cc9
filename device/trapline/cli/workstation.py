"""`trapline train` and `trapline export`, which need the `train` extra."""

from argparse import Namespace

from trapline.cli import SUCCESS
from trapline.cli.extras import require_extra
from trapline.settings import load_settings


def _require_extra() -> None:
    require_extra("train", "torch", "timm", "ultralytics", "onnx")


def train(args: Namespace) -> int:
    _require_extra()
    from trapline_training.recipe import Recipe

    recipe = load_settings(
        Recipe,
        args.config,
        calibrate=args.calibrate,
        leave_out=args.leave_out,
        detector={"model": args.detector},
    )
    from trapline_training import run

    run.train(args.data, args.out, recipe)
    print(f"Trained. Next: trapline export {args.out} --out BUNDLE")
    return SUCCESS


def export(args: Namespace) -> int:
    _require_extra()
    from trapline.model import Model
    from trapline.runners.tensor_rt.gpu import Gpu
    from trapline_export import bundle

    # Opened first, so that a machine without TensorRT fails at once.
    gpu = Gpu() if args.tensorrt else None
    manifest = bundle.export(args.run, args.out, args.int8, gpu)
    print(f"{manifest.model_id} is in {args.out}; it names {', '.join(manifest.labels)}")
    if args.tensorrt:
        print(f"Its engines are built and checked, for {Model(args.out, 'tensorrt').backend}")
    return SUCCESS
