#include "preload/library/objects/winner.h"

#include "policy/base/hash.h"
#include "preload/cache/decision.h"
#include "preload/common/log.h"
#include "preload/library/core/pool.h"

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

static int load_function(CUmodule module, const struct message *decision, CUfunction *function,
                         struct error *error)
{
    const char *symbol = record_text_or(decision->record, "function", "");
    CUresult result = driver.module_get_function(function, module, symbol);
    if (result == CUDA_SUCCESS)
        result = driver.function_load(*function);
    return driver_check(result, "load the winner's function", error);
}

int winner_load(struct context *context, const struct message *decision, CUmodule *module,
                CUfunction *function, struct error *error)
{
    *module = find_loaded(context, &decision->blob);
    if (!*module && load_module(context, &decision->blob, module, error) < 0)
        return -1;
    return load_function(*module, decision, function, error);
}

/* Looking a function up by its name would load it. */
static bool is_loaded(CUmodule module, const char *symbol)
{
    unsigned count;
    if (!module || driver.module_count_functions(&count, module) != CUDA_SUCCESS)
        return false;
    CUfunction *functions = calloc((size_t)count + 1, sizeof *functions);
    CUfunctionLoadingState state = CU_FUNCTION_LOADING_STATE_UNLOADED;
    if (functions && driver.module_list_functions(functions, count, module) == CUDA_SUCCESS) {
        for (unsigned i = 0; i < count; i++) {
            const char *name;
            if (driver.function_get_name(&name, functions[i]) == CUDA_SUCCESS &&
                strcmp(name, symbol) == 0)
                driver.function_is_loaded(&state, functions[i]);
        }
    }
    free(functions);
    return state == CU_FUNCTION_LOADING_STATE_LOADED;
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
                       const struct candidate *candidate, const struct message *decision,
                       struct error *error)
{
    const struct loaded_kernel *loaded = winner->loaded;
    CUfunction function = NULL;
    int result = 0;
    if (candidate->variant->source)
        result = winner_load(loaded->context, decision, &winner->module, &function, error);
    else if (candidate->variant->kernel)
        result = load_function(loaded->original.module, decision, &function, error);
    if (result < 0 || variant_launch_fill(&winner->prepared, rule, candidate, function,
                                          &loaded->original, error) < 0)
        return -1;
    if (!winner->module)
        return 0;
    winner->variable_count = &loaded->kernel->module->variable_count;
    return check_variables(winner, error);
}

bool winner_needs_loading(const struct loaded_kernel *loaded, const struct message *decision)
{
    const char *symbol = record_text(decision->record, "function");
    if (!symbol)
        return false;
    return !is_loaded(decision->blob.size ? find_loaded(loaded->context, &decision->blob)
                                          : loaded->original.module,
                      symbol);
}

int winner_new(struct loaded_kernel *loaded, const struct rule *rule,
               const struct message *decision, struct winner **winner, struct error *error)
{
    *winner = NULL;
    if (strcmp(record_text_or(decision->record, "winner", ""), DECISION_ORIGINAL) == 0)
        return 0;
    struct candidate candidate;
    if (!decision_get_candidate(decision->record, "winner", rule, &candidate) ||
        (candidate.variant->source && !decision->blob.size))
        return error_set(error, "the decision names a winner that the rule does not have");
    if (rule->load_early && winner_needs_loading(loaded, decision)) {
        log_line(LOG_INFO,
                 "%s: under `load: early` the winner is not loaded now; the original runs",
                 rule->name);
        return 0;
    }
    struct winner *made = pool_take(&pool);
    if (!made)
        return error_no_memory(error);
    made->loaded = loaded;
    if (bind_winner(made, rule, &candidate, decision, error) < 0) {
        winner_free(made);
        return -1;
    }
    object_lock();
    LL_PREPEND(loaded->winners, made);
    object_unlock();
    *winner = made;
    return 0;
}

void winner_free(struct winner *winner)
{
    variant_launch_clear(&winner->prepared);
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
