"""SAHI, YOLO11n and MobileNetV3 in torch, written as their documentation shows."""

import os

import timm
import torch
from PIL import Image, ImageOps
from sahi import AutoDetectionModel
from sahi.predict import get_sliced_prediction
from torchvision import transforms


def load(folder, labels, threshold):
    detector = AutoDetectionModel.from_pretrained(
        model_type="ultralytics",
        model_path=f"{folder}/yolo.pt",
        confidence_threshold=threshold,
        device="cpu",
    )
    classifier = timm.create_model("mobilenetv3_large_100", num_classes=len(labels)).eval()
    classifier.load_state_dict(torch.load(f"{folder}/mobilenet.pt"))
    statistics = classifier.pretrained_cfg
    prepare = transforms.Compose(
        [
            transforms.Resize((224, 224)),
            transforms.ToTensor(),
            transforms.Normalize(statistics["mean"], statistics["std"]),
        ]
    )

    def count(path):
        # Left alone, ultralytics takes fewer threads than the others get.
        torch.set_num_threads(len(os.sched_getaffinity(0)))
        image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
        found = get_sliced_prediction(
            image,
            detector,
            slice_height=640,
            slice_width=640,
            overlap_height_ratio=0.2,
            overlap_width_ratio=0.2,
            verbose=0,
        ).object_prediction_list
        insects = []
        for one in found:
            xmin, ymin, xmax, ymax = box = [float(side) for side in one.bbox.to_xyxy()]
            x, y, reach = (xmin + xmax) / 2, (ymin + ymax) / 2, 0.6 * max(xmax - xmin, ymax - ymin)
            with torch.inference_mode():
                crop = prepare(image.crop((x - reach, y - reach, x + reach + 1, y + reach + 1)))
                label = labels[classifier(crop[None]).argmax()]
            insects.append((box, float(one.score.value), label))
        return insects

    return count
