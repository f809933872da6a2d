#include "tests/sim/driver/device.h"

#include "tests/sim/driver/context.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/settings.h"
#include "tests/sim/shim/sim_abi.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* All of a UUID but its last digit, which is the device's place in the machine. */
#define UUID_TEXT "GPU-6b74756e-652d-7369-6d00-00000000000"
#define UUID_BYTES "ktune-sim"

static struct {
    size_t used;
    int place;
    CUresult error;
} devices[SIM_MAX_DEVICES];
static int device_count;

static int named_place(const char *name)
{
    if (strncmp(name, UUID_TEXT, strlen(UUID_TEXT)) == 0)
        name += strlen(UUID_TEXT);
    char *end;
    long place = strtol(name, &end, 10);
    return end > name && (!*end || *end == ',') ? (int)place : -1;
}

int sim_device_discover(void)
{
    int installed = MIN(sim_settings()->device_count, SIM_MAX_DEVICES);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    for (device_count = 0; device_count < installed; device_count++) {
        int place = visible ? named_place(visible) : device_count;
        if (place < 0 || place >= installed)
            break;
        devices[device_count].place = place;
        if (visible) {
            visible = strchrnul(visible, ',');
            visible += *visible == ',';
        }
    }
    return device_count;
}

bool sim_device_exists(CUdevice device)
{
    return device >= 0 && device < device_count;
}

bool sim_device_charge(CUdevice device, size_t bytes)
{
    if (bytes > sim_settings()->memory - devices[device].used)
        return false;
    devices[device].used += bytes;
    return true;
}

void sim_device_refund(CUdevice device, size_t bytes)
{
    devices[device].used -= bytes;
}

CUresult sim_device_error(CUdevice device)
{
    return devices[device].error;
}

void sim_device_set_error(CUdevice device, CUresult error)
{
    devices[device].error = error;
}

static CUresult check_query(const void *out, CUdevice device)
{
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    return sim_device_exists(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult sim_device_get(CUdevice *device, int ordinal)
{
    CUresult result = check_query(device, ordinal);
    if (!result)
        *device = ordinal;
    return result;
}

CUresult sim_device_count(int *count)
{
    if (!count)
        return CUDA_ERROR_INVALID_VALUE;
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult sim_device_name(char *name, int size, CUdevice device)
{
    CUresult result = check_query(size > 0 ? name : NULL, device);
    if (!result)
        snprintf(name, (size_t)size, "%s", sim_settings()->name);
    return result;
}

CUresult sim_device_uuid(CUuuid *uuid, CUdevice device)
{
    CUresult result = check_query(uuid, device);
    if (result)
        return result;
    *uuid = (CUuuid){UUID_BYTES};
    uuid->bytes[sizeof uuid->bytes - 1] = (char)devices[device].place;
    return CUDA_SUCCESS;
}

CUresult sim_device_total_memory(size_t *bytes, CUdevice device)
{
    CUresult result = check_query(bytes, device);
    if (!result)
        *bytes = sim_settings()->memory;
    return result;
}

CUresult sim_device_memory(size_t *free_bytes, size_t *total_bytes)
{
    if (free_bytes)
        *free_bytes = sim_settings()->memory - devices[sim_context_current()->device].used;
    if (total_bytes)
        *total_bytes = sim_settings()->memory;
    return CUDA_SUCCESS;
}

CUresult sim_device_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    CUresult result = check_query(value, device);
    if (result)
        return result;
    if (attribute < 1 || attribute >= CU_DEVICE_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = SIM_SM_COUNT,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = sim_settings()->capability / 10,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = sim_settings()->capability % 10,
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = SIM_WARP_SIZE,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = SIM_MAX_BLOCK_THREADS,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = SIM_MAX_BLOCK_THREADS,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = SIM_MAX_BLOCK_THREADS,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = SIM_MAX_BLOCK_Z,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT_MAX,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = SIM_MAX_GRID_YZ,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = SIM_MAX_GRID_YZ,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = SIM_SM_THREADS,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = SIM_SM_BLOCKS,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = SIM_DEFAULT_SHARED,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = SIM_MAX_SHARED,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = SIM_SM_SHARED,
        [CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = SIM_RESERVED_SHARED,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY] = 65536,
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = SIM_CYCLES_PER_NS * 1000000,
        [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = (int)sim_settings()->l2_size,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_MODE] = sim_settings()->compute_mode,
        [CU_DEVICE_ATTRIBUTE_MPS_ENABLED] = sim_settings()->mps,
        [CU_DEVICE_ATTRIBUTE_PCI_BUS_ID] = devices[device].place + 1,
        [CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS] = 1,
        [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
        [CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = 1,
        [CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY] = 1,
        [CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH] = 1,
        [CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH] = 1,
        [CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED] = 1,
        [CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED] = 1,
    };
    *value = values[attribute];
    return CUDA_SUCCESS;
}
