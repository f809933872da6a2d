#include "preload/ptx/analysis/kernel.h"

#include "preload/ptx/analysis/constancy.h"
#include "preload/ptx/analysis/obstacles.h"
#include "preload/ptx/parse/parse.h"

#include <stdlib.h>

static void sum_effects(struct ptx_kernel *kernel)
{
    const struct ptx_code *code = &kernel->code;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        kernel->effects |= code->instructions[i].effects;
        kernel->uses_shared |= code->instructions[i].space == PTX_SHARED;
    }
    for (uint32_t i = 0; i < code->symbol_count; i++)
        kernel->uses_shared |=
            code->symbols[i].is_used && ptx_symbol_space(&code->symbols[i]) == PTX_SHARED;
}

static int list_parameters(struct ptx_kernel *kernel)
{
    size_t *sizes = arena_array(&kernel->arena, kernel->code.parameter_count, sizeof(*sizes));
    for (uint32_t i = 0; sizes && i < kernel->code.parameter_count; i++)
        sizes[i] = kernel->code.symbols[i].size;
    kernel->facts.parameter_sizes = sizes;
    kernel->facts.parameter_count = kernel->code.parameter_count;
    return sizes ? 0 : -1;
}

static int compare_fields(const void *a, const void *b)
{
    const struct argument_field *first = &((const struct ptx_field *)a)->place;
    const struct argument_field *second = &((const struct ptx_field *)b)->place;
    if (first->parameter != second->parameter)
        return first->parameter - second->parameter;
    return first->offset != second->offset ? first->offset - second->offset
                                           : first->size - second->size;
}

/* Lists the fields in addresses, and makes a root of each that is surely a pointer. */
static struct ptx_pointer *list_pointers(struct ptx_kernel *kernel)
{
    struct ptx_origins *origins = &kernel->origins;
    struct ptx_pointer *pointers =
        arena_array(&kernel->arena, RECOMPILED_MAX_POINTERS, sizeof(*pointers));
    size_t count = 0;
    qsort(kernel->fields.items, kernel->fields.count, sizeof(struct ptx_field), compare_fields);
    for (size_t i = 0; pointers && i < kernel->fields.count && count < RECOMPILED_MAX_POINTERS;
         i++) {
        const struct ptx_field *field = &kernel->fields.items[i];
        if (field->uses & PTX_USED_AS_POINTER)
            origins->pointers[origins->pointer_count++] =
                (struct pointer_guard){field->place, (uint8_t)count};
        if (field->uses & PTX_USED_IN_ADDRESS)
            pointers[count++].field = field->place;
    }
    kernel->facts.pointers = pointers;
    kernel->facts.pointer_count = count;
    return pointers;
}

static int list_variables(struct ptx_kernel *kernel, const struct ptx_usage *usages,
                          struct error *error)
{
    struct ptx_facts *facts = &kernel->facts;
    struct ptx_variable *variables =
        arena_array(&kernel->arena, RECOMPILED_MAX_VARIABLES, sizeof(*variables));
    if (!variables)
        return error_no_memory(error);
    facts->variables = variables;
    for (uint32_t i = 0; i < kernel->code.symbol_count; i++) {
        const struct ptx_symbol *symbol = &kernel->code.symbols[i];
        bool is_variable = symbol->kind == PTX_GLOBAL_VARIABLE;
        if (usages[i].is_written && !is_variable && ptx_symbol_space(symbol) != PTX_SHARED &&
            symbol->kind != PTX_LOCAL_ARRAY)
            return error_set(error, "the kernel writes to %s, which is constant", symbol->name);
        if (!symbol->is_used || !(is_variable || symbol->kind == PTX_CONST_VARIABLE))
            continue;
        if (facts->variable_count == RECOMPILED_MAX_VARIABLES)
            return error_set(error, "the kernel uses over %d of the application's variables",
                             RECOMPILED_MAX_VARIABLES);
        variables[facts->variable_count++] =
            (struct ptx_variable){symbol->name, symbol->size,
                                  usages[i].is_written || (is_variable && facts->writes_elsewhere)};
    }
    return 0;
}

static int find_accesses(struct ptx_kernel *kernel, struct error *error)
{
    struct ptx_origins *origins = &kernel->origins;
    struct ptx_usage elsewhere, *usages;
    struct ptx_pointer *pointers = list_pointers(kernel);
    origins->code = &kernel->code;
    if (!pointers || ptx_origins_find(origins, &kernel->arena) < 0 ||
        !(usages = ptx_origins_usage(origins, &kernel->arena, &elsewhere)))
        return error_no_memory(error);
    kernel->facts.reads_elsewhere = elsewhere.is_read;
    kernel->facts.writes_elsewhere = elsewhere.is_written;
    kernel->facts.follows_pointers = elsewhere.has_loaded_term;
    /* An address of unknown origin may come from any of the pointers. */
    for (size_t i = 0; i < kernel->facts.pointer_count; i++) {
        const struct ptx_usage *usage = &usages[kernel->code.symbol_count + i];
        pointers[i].is_read = usage->is_read || elsewhere.is_read;
        pointers[i].is_written = usage->is_written || elsewhere.is_written;
    }
    return list_variables(kernel, usages, error);
}

/* The passes, in their order. */
static int analyse(struct ptx_kernel *kernel, struct error *error)
{
    struct arena *arena = &kernel->arena;
    sum_effects(kernel);
    kernel->facts.prints = kernel->effects & PTX_PRINTS;
    if (list_parameters(kernel) < 0 ||
        ptx_definitions_find(&kernel->code, arena, &kernel->definitions) < 0 ||
        ptx_flow_find(&kernel->code, arena, &kernel->flow) < 0 ||
        ptx_fields_find(&kernel->definitions, arena, &kernel->fields) < 0 ||
        ptx_indices_find(&kernel->definitions, arena, &kernel->indices) < 0 ||
        ptx_waiting_find(&kernel->definitions, arena, &kernel->waiting) < 0)
        return error_no_memory(error);
    if (find_accesses(kernel, error) < 0)
        return -1;
    if (kernel->uses_shared &&
        ptx_unsynchronised_find(&kernel->flow, &kernel->definitions, &kernel->origins, arena,
                                &kernel->unsynchronised) < 0)
        return error_no_memory(error);
    if (ptx_constancy_find(kernel) < 0)
        return error_no_memory(error);
    return ptx_obstacles_find(kernel, error);
}

struct ptx_kernel *ptx_kernel_new(const struct blob *texts, size_t text_count, const char *symbol,
                                  struct error *error)
{
    struct ptx_kernel *kernel = calloc(1, sizeof(*kernel));
    if (!kernel) {
        error_clear(error);
        return NULL;
    }
    if (ptx_parse(texts, text_count, symbol, &kernel->arena, &kernel->code, error) == 0 &&
        analyse(kernel, error) == 0)
        return kernel;
    ptx_kernel_free(kernel);
    return NULL;
}

void ptx_kernel_free(struct ptx_kernel *kernel)
{
    if (kernel)
        arena_clear(&kernel->arena);
    free(kernel);
}

const struct ptx_facts *ptx_kernel_facts(const struct ptx_kernel *kernel)
{
    return &kernel->facts;
}
