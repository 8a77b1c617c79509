"""sRGB's curve, from its standard, for checking averages of colours."""

import numpy as np


def mean_in_linear_light(image, factor):
    """Reduce an image by a whole factor. The result is in bytes, but is not rounded."""
    encoded = np.asarray(image, float) / 255
    light = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    height, width, _ = light.shape
    mean = light.reshape(height // factor, factor, width // factor, factor, 3).mean(axis=(1, 3))
    return 255 * np.where(mean <= 0.0031308, 12.92 * mean, 1.055 * mean ** (1 / 2.4) - 0.055)
