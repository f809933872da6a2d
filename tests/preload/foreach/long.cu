/* The lists of PyTorch from 2.12 on, in builds for CUDA 13. */
constexpr int SCALE = 7;

#include "tests/preload/foreach/aten.cuh"
