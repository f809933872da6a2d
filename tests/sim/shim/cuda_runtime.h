/* Keeps the toolkit's header out of kernels built for the simulation; the shim has its device half.
 */
#include "sim_device.h"
