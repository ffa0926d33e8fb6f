"""A trained model: its folder, and running it on ONNX Runtime. Nothing here needs torch."""

from adapose.model.card import Model, ModelCard
from adapose.model.predictor import Poses, Predictor

__all__ = ["Model", "ModelCard", "Poses", "Predictor"]
