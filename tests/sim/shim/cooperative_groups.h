/* The block and grid groups, for kernels built for the simulation. */
#ifndef KTUNE_SIM_SHIM_COOPERATIVE_GROUPS_H
#define KTUNE_SIM_SHIM_COOPERATIVE_GROUPS_H

namespace cooperative_groups
{

struct thread_block {
    static void sync()
    {
        __syncthreads();
    }
    static unsigned num_threads()
    {
        return blockDim.x * blockDim.y * blockDim.z;
    }
    static unsigned size()
    {
        return num_threads();
    }
    static unsigned thread_rank()
    {
        return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    }
};

struct grid_group {
    using count = unsigned long long;
    /* Outside a cooperative launch this fails the kernel, as on a GPU. */
    static void sync()
    {
        sim_wait(SIM_AT_GRID_BARRIER);
    }
    static count num_blocks()
    {
        return count(gridDim.x) * gridDim.y * gridDim.z;
    }
    static count block_rank()
    {
        return (count(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static count num_threads()
    {
        return num_blocks() * thread_block::size();
    }
    static count size()
    {
        return num_threads();
    }
    static count thread_rank()
    {
        return block_rank() * thread_block::size() + thread_block::thread_rank();
    }
};

SIM_FUNCTION(thread_block, this_thread_block, (), {})
SIM_FUNCTION(grid_group, this_grid, (), {})

template <typename Group> void sync(const Group &group)
{
    group.sync();
}

} // namespace cooperative_groups

#endif
