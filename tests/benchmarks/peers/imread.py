"""Only decoding, as the yardstick."""

import cv2


def load(_folder):
    def count(path):
        cv2.imread(path)
        return []

    return count
