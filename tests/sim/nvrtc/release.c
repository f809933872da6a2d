#include "tests/sim/nvrtc/release.h"

#include <cuda.h>

const int release_version = CUDA_VERSION;
const int release_architectures[] = {75, 80, 86, 87, 89, 90, 100, 120};
const int release_architecture_count = sizeof release_architectures / sizeof(int);
