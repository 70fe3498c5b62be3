"""Tell, before the stack unwinds, whether the program will handle an error."""

from heal_runtime.predict.boundaries import Fate
from heal_runtime.predict.walk import predict

__all__ = ["Fate", "predict"]
