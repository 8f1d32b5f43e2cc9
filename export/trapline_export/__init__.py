"""Turn a training run into a calibrated, verified bundle."""
