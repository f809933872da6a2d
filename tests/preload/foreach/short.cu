/* The lists of PyTorch up to 2.11, and of all builds for CUDA 12. */
constexpr int SCALE = 1;

#include "tests/preload/foreach/aten.cuh"
