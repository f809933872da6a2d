#include "preload/library/objects/winner.h"

#include "policy/base/hash.h"
#include "preload/common/log.h"
#include "preload/cuda/find_function.h"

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

int winner_load(struct context *context, const struct decision *decision, CUmodule *module,
                CUfunction *function, struct error *error)
{
    *module = find_loaded(context, &decision->message.blob);
    if (!*module && load_module(context, &decision->message.blob, module, error) < 0)
        return -1;
    return find_function_by_symbol(*module, text_or_empty(decision->function), function, error);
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
                       struct error *error)
{
    const struct loaded_kernel *loaded = winner->loaded;
    CUfunction function = NULL;
    int result = 0;
    if (candidate->variant->source)
        result = winner_load(loaded->context, decision, &winner->module, &function, error);
    else if (candidate->variant->kernel)
        result = find_function_by_symbol(loaded->original.module, text_or_empty(decision->function),
                                         &function, error);
    if (result < 0 || variant_launch_fill(&winner->prepared, rule, candidate, function,
                                          &loaded->original, error) < 0)
        return -1;
    if (!winner->module)
        return 0;
    winner->variable_count = &loaded->kernel->module->variable_count;
    return check_variables(winner, error);
}

bool winner_needs_loading(const struct loaded_kernel *loaded, const struct decision *decision)
{
    const char *symbol = decision->function;
    if (!symbol)
        return false;
    return !find_function_is_loaded(decision->message.blob.size
                                        ? find_loaded(loaded->context, &decision->message.blob)
                                        : loaded->original.module,
                                    symbol);
}

int winner_new(struct loaded_kernel *loaded, const struct rule *rule,
               const struct decision *decision, struct winner **winner, struct error *error)
{
    *winner = NULL;
    if (decision_keeps_original(decision))
        return 0;
    struct candidate candidate;
    if (!label_find(decision->winner, rule, &candidate) ||
        (candidate.variant->source && !decision->message.blob.size))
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
