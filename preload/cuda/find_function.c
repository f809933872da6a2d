#include "preload/cuda/find_function.h"

#include "policy/base/text.h"
#include "policy/match.h"
#include "preload/common/demangle.h"

#include <stdlib.h>
#include <string.h>

/* A template's signature can have thousands of characters. */
#define NAMES_BYTES 120

static int find_function_by_symbol(CUmodule module, const char *symbol, CUfunction *function,
                                   struct error *error)
{
    CUresult result = driver.module_get_function(function, module, symbol);
    if (result == CUDA_SUCCESS)
        result = driver.function_load(*function);
    return driver_check(result, "load its kernel", error);
}

static void split_symbols(const char *symbols, struct text_list *list)
{
    for (size_t length; (length = strcspn(symbols, " ")); symbols += length + !!symbols[length])
        text_list_add(list, strndup(symbols, length));
}

int find_functions_by_symbols(CUmodule module, const char *symbols,
                              CUfunction functions[POLICY_MAX_LAUNCHES], struct error *error)
{
    struct text_list list = {0};
    split_symbols(symbols, &list);
    int result = list.failed ? error_no_memory(error) : 0;
    if (result == 0 && (!list.count || list.count > POLICY_MAX_LAUNCHES))
        result = driver_check(CUDA_ERROR_NOT_FOUND, "load its kernel", error);
    for (size_t i = 0; result == 0 && i < list.count; i++)
        result = find_function_by_symbol(module, list.items[i], &functions[i], error);
    text_list_clear(&list);
    return result;
}

/* Adds the symbols of all its kernels, or of those that are loaded. Loads none. */
static int list_symbols(CUmodule module, bool only_loaded, struct text_list *symbols,
                        struct error *error)
{
    unsigned count = 0;
    CUresult result = driver.module_count_functions(&count, module);
    CUfunction *functions = calloc((size_t)count + 1, sizeof *functions);
    if (!functions)
        return error_no_memory(error);
    if (count)
        result = driver.module_list_functions(functions, count, module);
    for (unsigned i = 0; result == CUDA_SUCCESS && i < count; i++) {
        const char *symbol;
        CUfunctionLoadingState state = CU_FUNCTION_LOADING_STATE_LOADED;
        result = only_loaded ? driver.function_is_loaded(&state, functions[i]) : CUDA_SUCCESS;
        if (result == CUDA_SUCCESS && state == CU_FUNCTION_LOADING_STATE_LOADED &&
            (result = driver.function_get_name(&symbol, functions[i])) == CUDA_SUCCESS)
            text_list_add(symbols, strdup(symbol));
    }
    free(functions);
    return symbols->failed ? error_no_memory(error)
                           : driver_check(result, "list the module's kernels", error);
}

bool find_functions_are_loaded(CUmodule module, const char *symbols)
{
    struct text_list wanted = {0};
    struct text_list loaded = {0};
    struct error error = {0};
    split_symbols(symbols, &wanted);
    bool found = module && wanted.count && !wanted.failed &&
                 list_symbols(module, true, &loaded, &error) == 0;
    for (size_t i = 0; found && i < wanted.count; i++)
        found = text_list_has(&loaded, wanted.items[i]);
    text_list_clear(&wanted);
    text_list_clear(&loaded);
    error_clear(&error);
    return found;
}

static void select_symbols(const struct text_list *symbols, const char *pattern,
                           struct text_list *matches)
{
    for (size_t i = 0; i < symbols->count; i++) {
        struct kernel_names *names = demangle_names(symbols->items[i]);
        if (!names || match_pattern(pattern, names))
            text_list_add(matches, names ? strdup(symbols->items[i]) : NULL);
        kernel_names_free(names);
    }
}

/* Adds as many of the kernels' signatures as fit on a line. */
static void append_names(struct error *error, const struct text_list *symbols)
{
    size_t room = NAMES_BYTES;
    size_t shown = 0;
    for (; shown < symbols->count && room > 0; shown++) {
        char *signature = demangle(symbols->items[shown]);
        const char *name = signature ? signature : symbols->items[shown];
        size_t length = strnlen(name, room);
        bool fits = !name[length];
        if (fits || !shown)
            error_format(error, "%s%s `%.*s%s`", error_text(error), shown ? "," : ":", (int)length,
                         name, fits ? "" : "...");
        free(signature);
        if (!fits && shown)
            break;
        room -= length;
    }
    if (shown < symbols->count)
        error_format(error, "%s and others", error_text(error));
}

static int explain(const char *pattern, bool lacks_instance, const struct text_list *symbols,
                   const struct text_list *matches, struct error *error)
{
    if (lacks_instance && matches->count)
        return error_set(error,
                         "its code has %zu instantiations of `%s`, but not the one that was "
                         "launched; build it with that one, or set `kernel`",
                         matches->count, pattern);
    const struct text_list *choices = matches->count ? matches : symbols;
    error_format(error, "%s is called `%.*s%s`; set `kernel` to one of these %zu",
                 matches->count ? "more than one kernel" : "no kernel", NAMES_BYTES, pattern,
                 strlen(pattern) > NAMES_BYTES ? "..." : "", choices->count);
    append_names(error, choices);
    return -1;
}

int find_function_by_patterns(CUmodule module, const char *const *patterns, CUfunction *function,
                              struct error *error)
{
    struct text_list symbols = {0};
    struct text_list matches = {0};
    const char *pattern = "";
    const char *missed = "";
    int result = list_symbols(module, false, &symbols, error);
    for (; result == 0 && *patterns && !matches.count; patterns++) {
        missed = pattern;
        pattern = *patterns;
        select_symbols(&symbols, pattern, &matches);
        if (matches.failed)
            result = error_no_memory(error);
    }
    if (result == 0 && matches.count == 1) {
        result = find_function_by_symbol(module, matches.items[0], function, error);
    } else if (result == 0) {
        bool lacks_instance = strchr(missed, '<') && !strchr(pattern, '<');
        result = explain(pattern, lacks_instance, &symbols, &matches, error);
    }
    text_list_clear(&symbols);
    text_list_clear(&matches);
    return result;
}
