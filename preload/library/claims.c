#include "preload/library/claims.h"

#include "preload/common/mapping.h"

struct span {
    uint64_t start;
    uint64_t end;
};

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
static bool find_allocation(uint64_t address, struct span *allocation)
{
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

static void claim_allocation(struct capture *capture, uint64_t pointer, int64_t field,
                             bool writable)
{
    struct span allocation;
    if (pointer && find_allocation(pointer, &allocation))
        capture->claims[capture->claim_count++] = (struct claim){
            pointer, allocation.start, allocation.end - allocation.start, field, writable};
}

static int claim_field(struct capture *capture, const struct signature *signature, size_t index,
                       const struct scope *scope, struct error *error)
{
    const struct field *field = &signature->fields[index];
    uint64_t pointer = field_address(field, scope);
    bool writable = !field->buffer.is_const;
    if (!pointer || !field->buffer.count) {
        claim_allocation(capture, pointer, (int64_t)index, writable);
        return 0;
    }
    uint64_t bytes;
    if (!field_bytes(field, scope, &bytes))
        return error_set(error, "the size of `%s`, `%s`, is negative or overflows", field->name,
                         expression_text(field->buffer.count));
    struct span chunk = {.end = pointer};
    while (chunk.end - pointer < bytes)
        if (!find_chunk(chunk.end, &chunk))
            return error_set(
                error,
                "`%s` is declared with %llu bytes, but the GPU's memory there has only "
                "%llu; correct its size",
                field->name, (unsigned long long)bytes, (unsigned long long)(chunk.end - pointer));
    if (bytes)
        capture->claims[capture->claim_count++] =
            (struct claim){pointer, pointer, bytes, (int64_t)index, writable};
    return 0;
}

static bool is_declared(const struct signature *signature, size_t parameter, size_t offset)
{
    for (size_t i = 0; i < signature->field_count; i++) {
        const struct field *field = &signature->fields[i];
        if (field->parameter == parameter && field->kind != FIELD_OPAQUE &&
            field->offset < offset + sizeof(uint64_t) && offset < field->offset + field->size)
            return true;
    }
    return false;
}

/* Any aligned word that the driver knows as an address counts as a pointer. */
static void claim_undeclared(struct capture *capture, const struct signature *signature)
{
    const struct layout *layout = &capture->layout;
    for (size_t i = 0; i < layout->count; i++) {
        uint64_t word;
        size_t end = layout->offsets[i] + layout->sizes[i];
        for (size_t at = round_up(layout->offsets[i], sizeof word); at + sizeof word <= end;
             at += sizeof word) {
            memcpy(&word, capture->arguments + at, sizeof word);
            if (!is_declared(signature, i, at - layout->offsets[i]))
                claim_allocation(capture, word, CLAIM_UNDECLARED, true);
        }
    }
}

static int compare_claims(const void *left, const void *right)
{
    const struct claim *first = left;
    const struct claim *second = right;
    if (first->address != second->address)
        return first->address < second->address ? -1 : 1;
    return (first->field > second->field) - (first->field < second->field);
}

static void join_claims(struct capture *capture)
{
    qsort(capture->claims, capture->claim_count, sizeof *capture->claims, compare_claims);
    struct region *region = NULL;
    for (size_t i = 0; i < capture->claim_count; i++) {
        const struct claim *claim = &capture->claims[i];
        if (!region || claim->address >= region->address + region->size) {
            region = &capture->regions[capture->region_count++];
            region->address = claim->address;
        }
        if (claim->address + claim->size > region->address + region->size)
            region->size = claim->address + claim->size - region->address;
        region->writable |= claim->writable;
    }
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

static uint64_t place_copy(struct capture *capture, const struct region *region)
{
    uint64_t offset = capture->snapshot_bytes + region->address % CAPTURE_ALIGNMENT;
    capture->snapshot_bytes = round_up(offset + region->size, CAPTURE_ALIGNMENT);
    return offset;
}

static int place_copies(struct capture *capture, struct error *error)
{
    bool writes = false;
    for (size_t i = 0; i < capture->region_count; i++) {
        struct region *region = &capture->regions[i];
        region->before = place_copy(capture, region);
        region->after = region->writable ? place_copy(capture, region) : region->before;
        writes |= region->writable;
    }
    return writes ? 0
                  : error_set(error, "the launch has no buffer to write, so no variant can be "
                                     "checked; if it writes a __device__ variable, list that in "
                                     "`globals`");
}

static int gather(struct capture *capture, const struct signature *signature,
                  const struct scope *scope, size_t variable_count, struct error *error)
{
    size_t most = signature->field_count + capture->layout.bytes / sizeof(uint64_t) + 1;
    capture->claims = calloc(most, sizeof *capture->claims);
    capture->regions = calloc(most + variable_count, sizeof *capture->regions);
    if (!capture->claims || !capture->regions)
        return error_no_memory(error);
    for (size_t i = 0; i < signature->field_count; i++)
        if (signature->fields[i].kind == FIELD_POINTER &&
            claim_field(capture, signature, i, scope, error) < 0)
            return -1;
    claim_undeclared(capture, signature);
    join_claims(capture);
    return 0;
}

int claims_gather(struct capture *capture, const struct site *site, const struct rule *rule,
                  const struct scope *scope, struct error *error)
{
    struct text_list variables = {0};
    module_variables(site->kernel->module, rule, &variables);
    int result = variables.failed
                     ? error_no_memory(error)
                     : gather(capture, &rule->signature, scope, variables.count, error);
    if (result == 0)
        result = add_variables(capture, site->original.module, &variables, error);
    text_list_clear(&variables);
    return result < 0 ? -1 : place_copies(capture, error);
}
