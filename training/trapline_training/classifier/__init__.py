"""MobileNetV3 on box crops, trained with outliers."""
