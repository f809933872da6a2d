# `cat` and `stack` of two to four tensors whose elements have 2 or 4 bytes.
include: [strided.yaml, contiguous.yaml]
