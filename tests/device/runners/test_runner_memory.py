import tracemalloc

import numpy as np

from trapline.bundle import CLASSIFIER, STARTER, load_bundle
from trapline.runners.onnx_runtime import OnnxRunner


def test_a_loaded_network_keeps_no_copy_of_its_file():
    graph, side = STARTER / CLASSIFIER, load_bundle(STARTER).manifest.classifier.crop_px
    tracemalloc.start()
    try:
        runner = OnnxRunner(graph)
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < graph.stat().st_size / 10
    assert len(runner(np.zeros((2, side, side, 3), np.uint8))) == 2
