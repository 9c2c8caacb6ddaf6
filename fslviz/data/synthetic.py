"""Domains made by transforming the pictures, so that shift can be studied on data that has none."""

from dataclasses import replace

import pandas as pd
import torch
from PIL import Image
from torch import Tensor

from fslviz.data.dataset import Dataset
from fslviz.data.framing import changed_by_square
from fslviz.data.images import SMALL_PICTURE
from fslviz.errors import FslvizError, require_choice, require_range
from fslviz.storage import key_of

ORIGINAL = "original"
DEFAULT_STRENGTHS = {"blur": 0.5, "noise": 0.5, "greyscale": 1.0, "edges": 1.0}


def parse_synthetic(text: str) -> dict[str, float]:
    """Parse text such as "blur,noise:0.3" into the strength of each kind of synthetic domain."""
    strengths = {}
    for entry in filter(None, (entry.strip().lower() for entry in text.split(","))):
        kind, _, strength = entry.replace("grayscale", "greyscale").partition(":")
        require_choice("synthetic domain", kind, DEFAULT_STRENGTHS)
        if kind in strengths:
            raise FslvizError(f"The synthetic domain {kind} is named twice. Keep one strength.")
        try:
            strengths[kind] = float(strength or DEFAULT_STRENGTHS[kind])
        except ValueError as error:
            raise FslvizError(f"The strength in {entry!r} must be a number, as in blur:0.5.") from error
        require_range(f"The strength of {kind}", strengths[kind], 0.01, 1)
    return strengths


def with_synthetic_domains(dataset: Dataset, strengths: dict[str, float]) -> Dataset:
    """Return the data set with every picture once as it is, and once in each synthetic domain."""
    original, count = dataset.picture, len(dataset)
    if original is None or dataset.features:
        raise FslvizError(
            "Synthetic domains transform pictures before a backbone sees them, so a features file has none."
        )
    if len(dataset.domains) > 1:
        raise FslvizError(
            f"Synthetic domains are for data with one domain, and {dataset.name} has {len(dataset.domains)}."
        )
    kinds = list(strengths)
    side = 128 if dataset.side <= SMALL_PICTURE else 224  # fixed, so that a strength means one thing
    parts = [dataset.images.assign(domain=ORIGINAL)]
    for kind, strength in strengths.items():
        digests = dataset.images.filter(["digest", "original"]).map(_digest_after, how=(kind, strength, side))
        parts.append(dataset.images.assign(domain=kind, **digests))
    images = pd.concat(parts, ignore_index=True)

    def picture(row: int, size: int) -> Image.Image:
        if row < count:
            return original(row, size)
        kind = kinds[row // count - 1]
        seed = int(images["digest"].iat[row][:8], 16)
        return changed_by_square(
            original(row % count, side), side, lambda square: transform(square, kind, strengths[kind], seed)
        )

    made = ", ".join(f"{kind} at strength {strength:g}" for kind, strength in strengths.items())
    report = replace(dataset.report, notes=[*dataset.report.notes, f"Synthetic domains: {made}."])
    return replace(dataset, images=images, picture=picture, synthetic=tuple(kinds), report=report)


def _digest_after(digest: str, how: tuple[str, float, int]) -> str:
    return key_of(digest, *how)


def transform(image: Image.Image, kind: str, strength: float, seed: int) -> Image.Image:
    from torchvision.transforms.v2 import functional

    def blurred(pixels: Tensor, sigma: float) -> Tensor:
        return functional.gaussian_blur(pixels, [2 * int(2.5 * sigma) + 3] * 2, [sigma] * 2)

    pixels = functional.pil_to_tensor(image) / 255
    if kind == "blur":
        pixels = blurred(pixels, strength * image.width / 24)
    elif kind == "noise":
        pixels = pixels + 0.3 * strength * torch.randn(
            pixels.shape, generator=torch.Generator().manual_seed(seed)
        )
    elif kind == "greyscale":
        pixels = functional.adjust_saturation(pixels, 1 - strength)
    else:
        slopes = torch.gradient(blurred(functional.rgb_to_grayscale(pixels), image.width / 160), dim=(1, 2))
        pixels = pixels.lerp(
            1 - functional.autocontrast(torch.hypot(*slopes)).mul(1.5).clamp(max=1), strength
        )
    return functional.to_pil_image(pixels.clamp(0, 1).mul(255).round().byte())
