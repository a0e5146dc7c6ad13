"""The Python client with torch's tensors and DataLoader."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.nn.functional import interpolate

import halfpixel
from support.paths import ROOT, clean_environment

BATCH = torch.rand(2, 3, 8, 10, generator=torch.Generator().manual_seed(0))

LOADER = """
import sys
import halfpixel, numpy as np, torch


class Pictures(torch.utils.data.Dataset):
    def __init__(self, client, bad=None):
        self.client, self.bad = client, bad

    def __len__(self):
        return 8

    def __getitem__(self, index):
        source = b"junk" if index == self.bad else np.full((9, 9, 3), index, np.uint8)
        return self.client.resize(source, size=4, layout="chw")


def epoch(dataset, **options):
    loader = torch.utils.data.DataLoader(dataset, 4, num_workers=2, timeout=120, **options)
    try:
        print(torch.cat(list(loader))[:, 0, 0, 0].tolist())
    except halfpixel.Error as error:
        print(type(error).__name__)


if __name__ == "__main__":
    client = halfpixel.Client(sys.argv[1])
    epoch(Pictures(client), multiprocessing_context="fork")
    epoch(Pictures(client, bad=5), multiprocessing_context="fork")
    client.info()
    epoch(Pictures(client), multiprocessing_context="fork")
    epoch(Pictures(client), multiprocessing_context="spawn")
    client.close()
    epoch(Pictures(client), multiprocessing_context="fork")
"""


@pytest.fixture
def client(server):
    with halfpixel.Client(server.address) as client:
        yield client


@pytest.mark.parametrize(
    "tensor",
    [
        BATCH,
        BATCH.to(memory_format=torch.channels_last),
        BATCH[:, :, ::2].transpose(2, 3),
        BATCH[:1].expand(3, -1, -1, -1),
        BATCH.clone().requires_grad_() * 2,
        BATCH.half(),
        BATCH.bfloat16().transpose(2, 3),
        (BATCH * 1j).conj(),
        BATCH > 0.5,
    ],
    ids=lambda tensor: f"{tensor.dtype}-{tensor.stride()}",
)
def test_tensors_of_any_type_and_strides(client, tensor):
    output = client.resize(tensor, scales=[1, 1, 2, 3])
    assert output.dtype.name == str(tensor.dtype).removeprefix("torch.")
    expected = tensor.detach().repeat_interleave(2, 2).repeat_interleave(3, 3)
    assert torch.equal(torch.from_numpy(output.view(np.uint8)).view(tensor.dtype), expected)


def test_torch_values_as_keywords_and_boxes(client):
    box = torch.tensor([2, 0, 10, 4.0], requires_grad=True)
    fields = {"size": "4x2", "like": "torch", "std": torch.ones(3), "dtype": torch.float16}
    result = client.resize(BATCH, box=box, details=True, **fields)
    expected = interpolate(BATCH[:, :, :4, 2:], (2, 4), mode="bilinear").half()
    torch.testing.assert_close(torch.from_numpy(result.data), expected)
    whole = torch.tensor([[0, 0, 4, 2]], dtype=torch.bfloat16, requires_grad=True)
    assert result.geometry.boxes_to_source(whole).tolist() == [box.tolist()]


def test_data_loader_workers(server, tmp_path):
    (tmp_path / "train.py").write_text(LOADER)
    done = subprocess.run(
        [sys.executable, tmp_path / "train.py", server.address],
        env=clean_environment() | {"PYTHONPATH": os.fspath(ROOT / "client/python/src")},
        capture_output=True,
        text=True,
        timeout=600,
    )
    good = str(list(range(8)))
    assert done.stdout.splitlines() == [good, "InvalidInputError", "ForkError", good, good], done
