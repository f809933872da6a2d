/* An NVRTC from before the simulated GPU. */
#include "tests/sim/nvrtc/release.h"

const int release_version = 11040;
const int release_architectures[] = {50, 60, 70, 75, 80, 86};
const int release_architecture_count = sizeof release_architectures / sizeof(int);
