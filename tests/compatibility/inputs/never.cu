/* Never compiled. It is here because a decision depends on the hash of its sources. */
#include "never.cuh"
