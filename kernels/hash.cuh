/* A hash that gives the host and the device the same test data and checksums. */
#ifndef KTUNE_KERNELS_HASH_CUH
#define KTUNE_KERNELS_HASH_CUH

/* SplitMix64's finaliser, over both words. */
__host__ __device__ inline unsigned long long hash_pair(unsigned long long index, unsigned word)
{
    unsigned long long bits = (index + 1) * 0x9e3779b97f4a7c15ull + word;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ull;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebull;
    return bits ^ (bits >> 31);
}

#endif
