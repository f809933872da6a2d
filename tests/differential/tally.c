#include "tests/differential/tally.h"

#include <stdio.h>

static const char *trait_name(unsigned trait)
{
    static const char *const names[TRAIT_COUNT] = {
        [TRAIT_JOINED] = "merge with joined accesses",
        [TRAIT_PACKED] = "packed blocks",
        [TRAIT_COOPERATES] = "no_alias or merge of cooperating threads",
        [TRAIT_READ_BACK] = "read back from NVRTC's PTX",
    };
    return trait < TRANSFORM_COUNT ? transformation_names[trait] : names[trait];
}

void tally_print(const struct tally *tally)
{
    printf("Kernels that passed: %lu. Others:\n", tally->kernels);
    printf("%9lu  declined by the compiler\n", tally->kernels_declined);
    printf("%9lu  SKIPPED, for want of a GPU\n", tally->kernels_skipped);
    printf("%9lu  SKIPPED, since NVRTC took too long\n", tally->kernels_too_slow);
    printf("%9lu  SKIPPED, since NVRTC miscompiles the original\n", tally->kernels_miscompiled);
    printf("Plans declined: %lu. Candidates SKIPPED for inline PTX: %lu.\n", tally->plans_declined,
           tally->candidates_skipped);
    printf("Candidates that ran: %lu. With:\n", tally->candidates);
    for (unsigned trait = 0; trait < TRAIT_COUNT; trait++)
        printf("%9lu  %s\n", tally->traits[trait], trait_name(trait));
    printf("%9s %8s  launches, by what changed\n", "compared", "refused");
    for (unsigned change = 0; change < CHANGE_COUNT; change++)
        printf("%9lu %8lu  %s\n", tally->admitted[change], tally->refused[change],
               change_names[change]);
    printf("Originals compared in other blocks, as their facts allow: %lu.\n", tally->other_blocks);
    printf("Candidates that differ only by fused roundings: %lu.\n", tally->candidates_fused);
    printf("Failures: %lu.\n", tally->failures);
}

const char *tally_missing(const struct tally *tally)
{
    for (unsigned trait = 0; trait <= TRAIT_JOINED; trait++)
        if (tally->traits[trait] == 0 && (trait != TRANSFORM_OVERLAP || tally->overlaps_offered))
            return trait_name(trait);
    return NULL;
}
