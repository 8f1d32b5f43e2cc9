"""Run networks with TensorRT. NVIDIA's modules are imported only when a `Gpu` is made."""
