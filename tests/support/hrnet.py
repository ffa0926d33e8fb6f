"""A stand-in for HRNet's official weights: the real network, trained until it knows a few pictures by heart.

It exercises crops, mirroring, decoding and following. It says nothing about accuracy.
"""

import cv2
import numpy as np
import torch

from adapose.labeler.boxes import Box
from adapose.labeler.hrnet.estimating import CROP_SIZE, W32
from adapose.labeler.imports import import_mmpose_apis
from adapose.skeleton import MIRRORED


def train_stand_in(path, pictures, poses, steps, batch=2):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    model = import_mmpose_apis().init_model(W32.variant.config_path, device="cpu")
    torch.nn.init.normal_(model.head.final_layer.weight, std=0.001)
    torch.nn.init.zeros_(model.head.final_layer.bias)
    optimiser = torch.optim.Adam(model.train().parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=steps, final_div_factor=1)
    for _ in range(steps):
        picks = enumerate(rng.integers(len(pictures), size=batch))
        crops, maps = zip(*(_example(pictures[i], poses[i], rng, mirror=n % 2) for n, i in picks), strict=True)
        inputs = model.data_preprocessor({"inputs": list(crops), "data_samples": []})["inputs"]
        target = torch.stack(maps)
        loss = ((model(inputs, None, mode="tensor") - target).square() * (1 + 10 * target)).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    torch.save({"meta": {"dataset_meta": model.dataset_meta}, "state_dict": model.state_dict()}, path)
    return path


def _example(picture, pose, rng, mirror):
    box, size = Box.around(pose), np.array(CROP_SIZE)
    zoom = rng.uniform(0.62, 0.76) * min(size / (box.width, box.height))
    shift = size / 2 - zoom * np.array(box.centre) + rng.uniform(-8, 8, 2)
    crop, cells = cv2.warpAffine(picture, np.column_stack([zoom * np.eye(2), shift]), CROP_SIZE), pose * zoom + shift
    if mirror:
        crop, cells = crop[:, ::-1], (cells * (-1, 1) + (size[0] - 1, 0))[MIRRORED]
    grid = np.stack(np.meshgrid(*map(np.arange, size // 4)), axis=-1)
    maps = np.exp(-np.square(grid - cells[:, None, None] / 4).sum(axis=-1) / 8)
    return torch.tensor(crop[..., ::-1].copy()).permute(2, 0, 1), torch.tensor(maps, dtype=torch.float32)
