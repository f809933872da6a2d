"""Forward RMS norm."""

from forward_rows import SHAPES
from layer_norm import cases_of, rms_norm


def cases():
    return cases_of(rms_norm, SHAPES, ["no weight"])
