"""Finding people with DETR, by the weights that Facebook published."""

import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from adapose.arrays import Bytes
from adapose.cache import sha256
from adapose.errors import AdaposeError
from adapose.labeler.boxes import Box
from adapose.labeler.imports import hide_broken_torchvision
from adapose.labeler.runtime import Runtime

REPOSITORY, REVISION = "facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
WEIGHTS_SHA256 = "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"
MIN_SCORE, _SURE_SCORE = 0.7, 0.92
_INPUT_PIXELS = 640 * 480
_PERSON_CLASS = 1

# The file names its backbone as timm does. Transformers' own ResNet is the same network, and needs no torchvision.
_BACKBONE_NAMES = {
    r"model\.conv1": "model.embedder.embedder.convolution",
    r"model\.bn1": "model.embedder.embedder.normalization",
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
    **{rf"layer{number + 1}\.": f"encoder.stages.{number}.layers." for number in range(4)},
    **{rf"\.conv{number + 1}": f".layer.{number}.convolution" for number in range(3)},
    **{rf"\.bn{number + 1}": f".layer.{number}.normalization" for number in range(3)},
}


class Detr:
    def __init__(self, runtime: Runtime) -> None:
        self.made_by = f"DETR ResNet-50 {REVISION[:8]}"
        # It runs seldom, and at one precision it leads `--fast` to the same person and the same crops.
        runtime = replace(runtime, precision="float32")
        self._network = runtime.load(f"detr-{REVISION[:8]}", lambda: _PeopleOnly(_pretrained()))

    def detect(self, picture: Bytes) -> list[Box]:
        """One box for each person in an RGB picture."""
        size = np.array(picture.shape[1::-1])
        width, height = (size * np.sqrt(_INPUT_PIXELS / size.prod())).round().astype(int).tolist()
        resized = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
        (guesses,) = self._network(np.array([resized], np.uint8))
        people: list[Box] = []
        for guess in sorted(guesses[guesses[:, 4] >= MIN_SCORE], key=lambda guess: -guess[4]):
            box = Box.around(np.stack([guess[:2] - guess[2:4] / 2, guess[:2] + guess[2:4] / 2]) * size)
            # It now and then reports a person twice, or a part of them, but is less sure of the second.
            is_repeat = any(box.shared_area(other) > 0.5 * min(box.area, other.area) for other in people)
            if guess[4] >= _SURE_SCORE or not is_repeat:
                people.append(box)
        return people


class _PeopleOnly(torch.nn.Module):
    def __init__(self, detr: torch.nn.Module) -> None:
        super().__init__()
        self.detr = detr

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        """[pictures, guesses, 5]: centre and size as shares of the picture's, and the score."""
        output = self.detr(pictures)
        return torch.cat([output.pred_boxes, output.logits.softmax(-1)[..., _PERSON_CLASS, None]], -1)


def _weights_file() -> Path:
    """The hub's client checks only a download's length, and never looks at its cache again."""
    from huggingface_hub import hf_hub_download

    for is_second_try in False, True:
        path = Path(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION, force_download=is_second_try))
        if sha256(path) == WEIGHTS_SHA256:
            return path
    raise OSError("the download is damaged: it does not have the published SHA-256")


def _pretrained() -> torch.nn.Module:
    hide_broken_torchvision()
    from safetensors.torch import load_file
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig, logging

    try:
        weights = load_file(_weights_file())
    except Exception as error:  # the hub's client, HTTP and the file each have errors of their own
        raise AdaposeError(
            f"Could not get the person detector, {REPOSITORY}, from huggingface.co ({error}). Try again, set "
            "HF_ENDPOINT to a mirror, or copy ~/.cache/huggingface from a machine that has labelled before."
        ) from error
    for old, new in _BACKBONE_NAMES.items():
        weights = {re.sub(old, new, name): tensor for name, tensor in weights.items() if "num_batches" not in name}
    logging.disable_progress_bar()
    config = DetrConfig(backbone_config=ResNetConfig(out_features=["stage4"]), num_labels=91)
    detr: torch.nn.Module
    detr, report = DetrForObjectDetection.from_pretrained(
        None, config=config, state_dict=weights, output_loading_info=True, attn_implementation="eager"
    )
    if any(report.values()):  # it would fill the gaps with random weights
        raise AdaposeError("This release of transformers does not load DETR whole. Install the one in constraints.txt.")
    return detr
