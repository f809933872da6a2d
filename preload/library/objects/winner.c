#include "preload/library/objects/winner.h"

#include "policy/base/hash.h"
#include "preload/common/log.h"
#include "preload/cuda/find_function.h"

#include <math.h>
#include <stdlib.h>
#include <utlist.h>

static struct pool pool = {.size = sizeof(struct winner)};

static CUmodule find_loaded(const struct context *context, const struct blob *image)
{
    uint64_t hash = hash_bytes(0, image->data, image->size);
    const struct loaded_code *code = context->code;
    while (code && code->image != hash)
        code = code->next;
    return code ? code->module : NULL;
}

static int load_module(struct context *context, const struct blob *image, CUmodule *module,
                       struct error *error)
{
    struct loaded_code *code = malloc(sizeof *code);
    if (!code)
        return error_no_memory(error);
    if (driver_check(driver.module_load_data(module, image->data), "load the winner", error) < 0) {
        free(code);
        return -1;
    }
    object_lock();
    *code = (struct loaded_code){context->code, hash_bytes(0, image->data, image->size), *module};
    context->code = code;
    object_unlock();
    return 0;
}

/* One of the kernels in a decision's blob. */
struct winner_code {
    struct blob image;
    struct recompiled_code recompiled;
};

static size_t count_codes(const struct decision *decision)
{
    return decision->recompiled ? record_length(decision->recompiled) : 1;
}

static bool read_code(const struct decision *decision, size_t index, struct winner_code *code)
{
    code->image = decision->message.blob;
    if (!decision->recompiled)
        return code->image.size;
    if (index >= count_codes(decision) ||
        !recompiled_code_read(&code->recompiled,
                              json_object_array_get_idx(decision->recompiled, index),
                              code->image.size))
        return false;
    code->image = (struct blob){code->image.data + code->recompiled.image_offset,
                                code->recompiled.image_size};
    return code->image.size;
}

struct blob winner_image(const struct decision *decision, size_t index)
{
    struct winner_code code;
    return read_code(decision, index, &code) ? code.image : (struct blob){0};
}

static int load_code(struct context *context, const struct decision *decision, size_t index,
                     struct winner_code *code, CUmodule *module, CUfunction *functions,
                     struct error *error)
{
    if (!read_code(decision, index, code))
        return error_set(error, "the decision lacks its winner's code");
    *module = find_loaded(context, &code->image);
    if (!*module && load_module(context, &code->image, module, error) < 0)
        return -1;
    return find_functions_by_symbols(*module, text_or_empty(decision->function), functions, error);
}

int winner_load(struct context *context, const struct decision *decision, struct error *error)
{
    struct winner_code code;
    CUmodule module;
    CUfunction functions[POLICY_MAX_LAUNCHES];
    for (size_t i = 0; i < count_codes(decision); i++)
        if (load_code(context, decision, i, &code, &module, functions, error) < 0)
            return -1;
    return 0;
}

static int check_variables(struct winner *winner, struct error *error)
{
    struct text_list variables = {0};
    size_t count =
        module_variables(winner->loaded->kernel->module, winner->prepared.rule, &variables);
    int result = variables.failed ? error_no_memory(error)
                                  : variant_check_variables(winner->module, &variables, error);
    if (result == 0)
        winner->checked_variables = count;
    text_list_clear(&variables);
    return result;
}

static int bind_winner(struct winner *winner, const struct rule *rule,
                       const struct candidate *candidate, const struct decision *decision,
                       size_t index, struct error *error)
{
    const struct loaded_kernel *loaded = winner->loaded;
    const struct variant *variant = candidate->variant;
    struct winner_code code;
    CUfunction functions[POLICY_MAX_LAUNCHES] = {0};
    int result = 0;
    if (variant_has_code(variant))
        result =
            load_code(loaded->context, decision, index, &code, &winner->module, functions, error);
    else if (variant->kernel)
        result = find_functions_by_symbols(loaded->original.module,
                                           text_or_empty(decision->function), functions, error);
    if (result < 0 || variant_launch_fill(&winner->prepared, rule, candidate, functions,
                                          variant->recompile ? &code.recompiled : NULL,
                                          &loaded->original, error) < 0)
        return -1;
    if (functions[0] && variant->dependent_launch && !decision->starts_early) {
        winner->prepared.drop |= LAUNCH_DROP_EARLY_START;
        log_line(
            LOG_INFO,
            "%s: `%s` does not start early, since no PTX shows that all its loads are coherent",
            rule->name, variant->name);
    }
    /* A recompiled kernel is given the addresses of the application's own variables. */
    if (!variant->source)
        return 0;
    winner->variable_count = &loaded->kernel->module->variable_count;
    return check_variables(winner, error);
}

bool winner_needs_loading(const struct loaded_kernel *loaded, const struct decision *decision)
{
    for (size_t i = 0; decision->function && i < count_codes(decision); i++) {
        struct winner_code code;
        CUmodule module = read_code(decision, i, &code) ? find_loaded(loaded->context, &code.image)
                                                        : loaded->original.module;
        if (!find_functions_are_loaded(module, decision->function))
            return true;
    }
    return false;
}

static struct winner *add_winner(struct loaded_kernel *loaded, const struct rule *rule,
                                 const struct subkey *subkey, const struct candidate *candidate,
                                 const struct decision *decision, size_t index, struct error *error)
{
    struct winner *made = pool_take(&pool);
    if (!made) {
        error_clear(error);
        return NULL;
    }
    made->loaded = loaded;
    double alone_us = decision->winner_us + decision->overlap_us;
    made->speedup = alone_us > 0 ? fmax(decision->original_us / alone_us, 1) : 1;
    made->saved_us = fmax(decision->original_us - decision->winner_us, 0);
    int result = bind_winner(made, rule, candidate, decision, index, error);
    made->overlap_us = variant_launch_overlaps(&made->prepared) ? decision->overlap_us : 0;
    if (result == 0 && made->prepared.recompiled &&
        !subkey_implies(subkey, made->prepared.recompiled))
        result = error_set(
            error, "the winner was made for pointers that share allocations in another way");
    if (result < 0) {
        winner_free(made);
        return NULL;
    }
    object_lock();
    LL_PREPEND(loaded->winners, made);
    object_unlock();
    return made;
}

int winner_new(struct loaded_kernel *loaded, const struct rule *rule, const struct subkey *subkey,
               const struct decision *decision, struct winner **winner, struct error *error)
{
    *winner = NULL;
    if (decision_keeps_original(decision))
        return 0;
    struct candidate candidate;
    if (!label_find(decision->winner, rule, &candidate) ||
        !candidate.variant->recompile != !decision->recompiled)
        return error_set(error, "the decision names a winner that the rule does not have");
    if (rule->load_early && winner_needs_loading(loaded, decision)) {
        log_line(LOG_INFO,
                 "%s: under `load: early` the winner is not loaded now; the original runs",
                 rule->name);
        return 0;
    }
    struct winner *made = add_winner(loaded, rule, subkey, &candidate, decision, 0, error);
    if (!made ||
        (count_codes(decision) > 1 &&
         !(made->general = add_winner(loaded, rule, subkey, &candidate, decision, 1, error))))
        return -1;
    const char *plan = record_text_or(decision->winner.params, LABEL_PLAN, "");
    if (decision->is_interim && !(made->interim_plan = strdup(plan)))
        return error_no_memory(error);
    *winner = made;
    return 0;
}

void winner_free(struct winner *winner)
{
    variant_launch_clear(&winner->prepared);
    if (winner->audit) {
        message_clear(&winner->audit->code);
        free(winner->audit->key);
    }
    free(winner->audit);
    free(winner->interim_plan);
    free(winner->traced);
    pool_give(&pool, winner);
}

bool winner_check_again(struct winner *winner)
{
    struct context_guard guard;
    if (winner->withdrawn || !context_enter(&guard, winner->loaded->context->handle))
        return false;
    struct error error = {0};
    bool valid = check_variables(winner, &error) == 0;
    if (!valid && !atomic_exchange(&winner->withdrawn, true))
        log_line(log_warn_once(winner->prepared.rule, "withdrawn"),
                 "%s: the original runs from now on: %s", winner->prepared.rule->name,
                 error_text(&error));
    error_clear(&error);
    context_leave(&guard);
    return valid;
}
