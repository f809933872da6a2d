/* What differs between the simulated NVRTC and the old one. */
#ifndef KTUNE_SIM_NVRTC_RELEASE_H
#define KTUNE_SIM_NVRTC_RELEASE_H

extern const int release_version; /* In the form of CUDA_VERSION. */
extern const int release_architectures[];
extern const int release_architecture_count;

#endif
