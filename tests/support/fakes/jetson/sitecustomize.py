"""Give the OpenCV of each new process a GStreamer, with the fake camera behind it."""

import argus
import cv2

cv2.videoio_registry.hasBackend = lambda backend: backend == cv2.CAP_GSTREAMER
cv2.VideoCapture = argus.VideoCapture
