"""What cameras do to a picture: light, colour, blur, low resolution, noise and compression."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

GREY = np.tile([0.114, 0.587, 0.299], (3, 1))


@dataclass(frozen=True)
class Camera:
    """The traits that all views of one clip share."""

    colour: np.ndarray
    resolution: float
    jpeg_quality: int | None

    @classmethod
    def random(cls, rng: np.random.Generator, grey: bool, resolution: float | None) -> Camera:
        colour = np.eye(3)[rng.permutation(3)] if rng.random() < 0.2 else np.eye(3)
        saturation = 0.0 if grey or rng.random() < 0.12 else rng.uniform(0.5, 1.2)
        colour = (saturation * colour + (1 - saturation) * GREY) * rng.uniform(0.6, 1.15)
        resolution = resolution or (rng.uniform(0.35, 0.9) if rng.random() < 0.4 else 1.0)
        return cls(colour, resolution, int(rng.integers(25, 85)) if rng.random() < 0.3 else None)

    def capture(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        side = image.shape[0]
        if rng.random() < 0.2:
            image = cv2.filter2D(image, -1, _streak(rng, side / rng.choice([14, 14, 14, 7])))
        if rng.random() < 0.35:
            light = np.clip(128 * np.exp(rng.normal(0, 0.25, (5, 5, 1))), 0, 255)
            shading = cv2.resize(light.repeat(3, 2).astype(np.uint8), (side, side))
            image = cv2.multiply(image, shading, scale=1 / 128)
        resolution = self.resolution * (rng.uniform(0.45, 1.0) if rng.random() < 0.25 else 1.0)
        if resolution < 1:
            small = max(round(side * resolution), side // 10)
            image = cv2.GaussianBlur(image, (0, 0), 0.35 * side / small)
            image = cv2.resize(image, (small, small))
        harsh = rng.choice([1.0, 2.5, 4.0], p=[0.75, 0.2, 0.05])
        tint = rng.normal(0, 0.025 * harsh, (3, 1)) * (not np.allclose(*self.colour[:2]))
        gain = np.exp(rng.normal(0, 0.12 * harsh) + tint)
        gain *= rng.uniform(0.25, 0.7) if rng.random() < 0.04 else 1.0
        offset = np.full((3, 1), rng.normal(0, 7 * harsh))
        image = cv2.transform(image, np.hstack([gain * self.colour, offset]))
        if rng.random() < 0.2:
            cv2.setRNGSeed(int(rng.integers(2**31)))
            noise = np.empty((image.shape[0], image.shape[1] * 3), np.int16)
            cv2.randn(noise, np.zeros(1), np.array([2 + rng.exponential(6)]))
            image = cv2.add(image, noise.reshape(image.shape), dtype=cv2.CV_8U)
        if self.jpeg_quality:
            _, encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])
            image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
        return cv2.resize(image, (side, side))


def recoloured(bgra: np.ndarray, rng: np.random.Generator, mildly: bool = False) -> np.ndarray:
    """The same shape in other colours: a look-alike that can still be told apart."""
    mixing, channels = np.eye(4), np.roll(np.eye(3), 0 if mildly else rng.integers(1, 3), 0)
    mixing[:3, :3] = channels * np.exp(rng.normal(0, 0.35, (3, 1)))
    return cv2.transform(bgra, mixing)


def silhouette(bgra: np.ndarray, shade: float, core: float) -> np.ndarray:
    """As seen by its heat or against the light: nearly one shade, with thin parts fainter."""
    grey = cv2.cvtColor(bgra, cv2.COLOR_BGRA2GRAY).astype(np.float32)
    depth = cv2.distanceTransform(np.pad(bgra[..., 3], 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    strength = 1 - core + core * np.minimum(1.6 * depth / depth.max(), 1)
    shaded = np.clip(128 + (shade - 128) * strength + 0.25 * (grey - grey.mean()), 0, 255)
    return np.dstack([shaded.astype(np.uint8)] * 3 + [bgra[..., 3]])


def _streak(rng: np.random.Generator, longest: float) -> np.ndarray:
    reach, angle = math.ceil(rng.uniform(0.1, 0.5) * longest), rng.uniform(0, math.pi)
    dx, dy = round(reach * math.cos(angle)), round(reach * math.sin(angle))
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    cv2.line(kernel, (reach - dx, reach - dy), (reach + dx, reach + dy), (1.0,))
    return kernel / kernel.sum()
