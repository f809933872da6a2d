/* Its `constant_bias` has another symbol in each file that declares it. */
#include "common.cuh"

namespace settings
{
namespace
{
__constant__ volatile float constant_bias;
}
} // namespace settings

KERNEL add_constant(ADD_PARAMETERS)
{
    add_with_bias(z, x, y, n, settings::constant_bias);
}
