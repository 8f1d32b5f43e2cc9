"""The same two networks made fast: ONNX Runtime, no slicing, one batch of small crops."""

import cv2
import numpy as np
from PIL import Image

from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.crop import crop
from trapline.vision.scale import to_scan

CROP_PX = 64
# Smaller photos would lose their smallest insects.
_HALVED_FROM_PIXELS = 10e6


def load(folder, labels, threshold, megapixels, halved):
    """`halved` decodes large photos at half size."""
    detector, classifier = (OnnxRunner(folder / f"{name}.onnx") for name in ("yolo", "mobilenet"))

    def count(path):
        with Image.open(path) as header:
            shrink = 2 if halved and header.width * header.height > _HALVED_FROM_PIXELS else 1
        pixels = cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_2 if shrink == 2 else cv2.IMREAD_COLOR)
        scan = to_scan(pixels, megapixels, min_scale=0)
        output = detector(scan[None])[0]
        rows = output[:, output[4] >= threshold].T
        corners = rows[:, :2] - rows[:, 2:4] / 2
        kept = cv2.dnn.NMSBoxes(np.hstack([corners, rows[:, 2:4]]), rows[:, 4], threshold, 0.45)
        if not len(kept):
            return []
        boxes = np.hstack([corners, corners + rows[:, 2:4]])[kept]
        boxes *= np.tile(np.divide(pixels.shape[1::-1], scan.shape[1::-1]), 2)
        logits = classifier(np.stack([crop(pixels, box, CROP_PX, 1.2) for box in boxes]))
        names = [labels[index] for index in logits.argmax(axis=1)]
        return list(zip((boxes * shrink).tolist(), rows[kept, 4].tolist(), names, strict=True))

    return count
