# Replacements for the kernels of eager PyTorch. Each operation has a folder.
include:
  - softmax/ktune.yaml
  - layer_norm/ktune.yaml
