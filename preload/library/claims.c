#include "preload/library/claims.h"

#include "preload/common/reach.h"
#include "preload/library/texture.h"

static bool find_chunk(uint64_t address, struct span *chunk)
{
    CUdeviceptr base;
    size_t size;
    if (driver.memory_get_range(&base, &size, address) != CUDA_SUCCESS || !size)
        return false;
    *chunk = (struct span){base, base + size};
    return true;
}

/* An allocator that maps chunks into one reservation may lay a buffer across several. */
static bool find_allocation(const struct capture *capture, uint64_t address,
                            struct span *allocation)
{
    (void)capture;
    if (!find_chunk(address, allocation))
        return false;
    CUdeviceptr start;
    size_t size;
    if (driver.pointer_get_attribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address) ||
        driver.pointer_get_attribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address))
        return true;
    struct span chunk;
    while (allocation->start > start && find_chunk(allocation->start - 1, &chunk))
        allocation->start = chunk.start;
    while (allocation->end < start + size && find_chunk(allocation->end, &chunk))
        allocation->end = chunk.end;
    return true;
}

static int add_variables(struct capture *capture, CUmodule module, const struct text_list *names,
                         struct error *error)
{
    for (size_t i = 0; i < names->count; i++) {
        CUdeviceptr address;
        size_t size;
        CUresult result = driver.module_get_global(&address, &size, module, names->items[i]);
        if (result != CUDA_SUCCESS)
            return error_set(error,
                             "the kernel's module has no variable `%s` (%s); check `globals`",
                             names->items[i], driver_result_name(result));
        if (!size)
            continue;
        char *variable = strdup(names->items[i]);
        if (!variable)
            return error_no_memory(error);
        capture->regions[capture->region_count++] = (struct region){
            .address = address, .size = size, .writable = true, .variable = variable};
    }
    return 0;
}

int claims_gather(struct capture *capture, const struct site *site, const struct rule *rule,
                  const struct scope *scope, struct error *error)
{
    if (texture_check(capture, &rule->signature, error) < 0)
        return -1;
    struct text_list variables = {0};
    module_variables(site->kernel->module, rule, &variables);
    int result = variables.failed ? error_no_memory(error)
                                  : reach_claim(capture, &rule->signature, scope, find_allocation,
                                                variables.count, error);
    if (result == 0)
        result = add_variables(capture, site->original.module, &variables, error);
    text_list_clear(&variables);
    return result < 0 ? -1 : reach_check_writes(capture, error);
}

int claims_survey(struct capture *capture, struct error *error)
{
    return reach_survey(capture, find_allocation, error);
}
