"""halfpixel in place of torchvision's transforms, in process."""

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader
from torchvision import datasets
from torchvision.transforms import v2

import halfpixel

NORMALIZE = [
    v2.ToImage(),
    v2.ToDtype(torch.float32, scale=True),
    v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
]


def test_a_seed_gives_torchvisions_crops_and_flips(photos):
    theirs = v2.Compose([v2.RandomResizedCrop(160), v2.RandomHorizontalFlip(), *NORMALIZE])
    ours = halfpixel.RandomResizedCrop(160, preset="imagenet")
    torch.manual_seed(0)
    expected = [theirs(image).numpy() for _, image in photos * 5]
    torch.manual_seed(0)
    for (file, _), tensor in zip(photos * 5, expected, strict=True):
        assert np.abs(ours(file) - tensor).max() <= 1e-6


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_a_data_loader_gives_torchvisions_batch(test_data, tmp_path, context):
    (tmp_path / "photos").symlink_to(test_data / "images/photos")
    theirs = v2.Compose([v2.Resize(256), v2.CenterCrop(224), *NORMALIZE])
    expected, _ = next(iter(DataLoader(datasets.ImageFolder(tmp_path, theirs), 4)))
    dataset = datasets.ImageFolder(tmp_path, halfpixel.Resizer(preset="imagenet"), loader=str)
    batch, _ = next(iter(DataLoader(dataset, 4, num_workers=2, multiprocessing_context=context)))
    assert (batch - expected).abs().max() <= 1e-6
