#include "preload/tuner/worker/trial_scratch.h"

#define MARGIN_BYTES (UINT64_C(64) << 10)

static uint64_t room_of(uint64_t bytes)
{
    return MARGIN_BYTES + round_up(bytes, POLICY_SCRATCH_ALIGNMENT) + MARGIN_BYTES;
}

/* Outgrown memory stays until the job ends, so each new piece is at least twice as large. */
static int reserve(struct sandbox *sandbox, uint64_t size, struct error *error)
{
    if (size <= sandbox->scratch_size)
        return 0;
    size = size > 2 * sandbox->scratch_size ? size : 2 * sandbox->scratch_size;
    if (address_space_allocate(&sandbox->space, size, &sandbox->scratch, error) < 0)
        return -1;
    sandbox->scratch_size = size;
    return 0;
}

int trial_scratch_prepare(struct trial_scratch *scratch, struct sandbox *sandbox,
                          const struct variant *variant, struct error *error)
{
    *scratch = (struct trial_scratch){.variant = variant};
    variant_evaluate_scratch(variant, &sandbox->job->scope, scratch->bytes);
    uint64_t size = 0;
    for (size_t i = 0; i < variant->scratch_count; i++)
        size += room_of(scratch->bytes[i]);
    if (reserve(sandbox, size, error) < 0)
        return -1;
    uint64_t start = sandbox->scratch;
    for (size_t i = 0; i < variant->scratch_count; start += room_of(scratch->bytes[i++])) {
        scratch->addresses[i] = start + MARGIN_BYTES;
        gpu_ops_fill_pattern(&sandbox->ops, start, MARGIN_BYTES);
        gpu_ops_fill_pattern(&sandbox->ops, scratch->addresses[i] + scratch->bytes[i],
                             MARGIN_BYTES);
        if (scratch->bytes[i])
            gpu_ops_fill(&sandbox->ops, scratch->addresses[i], POISON ^ sandbox->scratch_flips,
                         scratch->bytes[i]);
    }
    return 0;
}

enum status trial_scratch_check(const struct trial_scratch *scratch, struct gpu_ops *ops,
                                struct error *error)
{
    for (size_t i = 0; i < scratch->variant->scratch_count; i++) {
        gpu_ops_check_pattern(ops, 0, scratch->addresses[i] - MARGIN_BYTES, MARGIN_BYTES);
        gpu_ops_check_pattern(ops, 0, scratch->addresses[i] + scratch->bytes[i], MARGIN_BYTES);
        if (gpu_ops_collect(ops, error) < 0)
            return STATUS_DECLINED;
        if (gpu_ops_found(ops, 0)) {
            error_format(error, "it writes outside its scratch memory `%s`",
                         scratch->variant->scratch[i].name);
            return STATUS_MISMATCH;
        }
    }
    return STATUS_OK;
}
