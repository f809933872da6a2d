#include "preload/tuner/supervisor/examine.h"

#include "preload/cache/decision.h"
#include "preload/cuda/collective.h"
#include "preload/tuner/compile/recompiler.h"

static int check_facts(const struct ptx_facts *facts, struct error *error)
{
    if (ptx_calls_nvshmem(facts))
        return error_set(error, COLLECTIVE_REASON);
    if (facts->seems_to_wait)
        return error_set(error, "it may wait for the host or for another kernel, which a trial "
                                "does not have");
    return 0;
}

json_object *examine_kernel(const struct blob *image, const char *symbol, unsigned cc)
{
    struct recompiler recompiler;
    struct error error = {0};
    json_object *record = NULL;
    if (recompiler_read(&recompiler, image, symbol, cc, &error) < 0 ||
        check_facts(ptx_kernel_facts(recompiler.kernel), &error) < 0) {
        struct decision decision = {.declined = error_text(&error),
                                    .is_for_kernel = true,
                                    .lasting = error.message != NULL};
        record = decision_write(json_object_new_object(), &decision, DECISION_ALL);
    }
    recompiler_clear(&recompiler);
    error_clear(&error);
    return record;
}
