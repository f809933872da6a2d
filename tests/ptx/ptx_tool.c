/* Shows what the PTX compiler makes of a kernel. It reads commands, one a line, and prints each
 * with its answer. Lines that start with neither "> " nor "# " are left out, so a transcript is
 * its own input.
 *
 *   kernel NAME [FILE...]   parses it; without files, from the previous ones
 *   code | facts            prints the instructions, or the facts
 *   launch WORD...          grid=X,Y,Z block=X,Y,Z cooperative grid_changes
 *                           N=VALUE or N+OFFSET=VALUE for an argument, with ~ after it if it
 *                           changes. VALUE is a number, or @ALLOCATION+BYTES. Pointers that are not
 *                           given get allocations of their own, and other words are 1024
 *   first | near PLAN       prints plans
 *   explain PLAN
 *   guards PLAN             prints the guards, the shape and the added arguments
 *   admits                  whether the last plan's guards admit the launch
 *   source PLAN             prints the source
 *   lines TEXT: PLAN        prints its lines that hold the text, without the prelude's
 *   save FILE: PLAN         writes it to a file
 */
#include "policy/base/text.h"
#include "preload/ptx/analysis/kernel.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_TEXTS 32
#define MOST_PARAMETERS 256
#define MOST_PARAMETER_BYTES 32768
#define ALLOCATION_SHIFT 40

static struct blob texts[MOST_TEXTS];
static size_t text_count;
static struct ptx_kernel *kernel;
static void *arguments[MOST_PARAMETERS];
static struct ptx_launch launch;
static struct recompiled emitted;
static const struct scope scope = {.arguments = arguments, .shape = &launch.shape};
static unsigned char storage[MOST_PARAMETERS][MOST_PARAMETER_BYTES];

static uint64_t allocations[RECOMPILED_MAX_POINTERS];
static struct argument_field changing[MOST_PARAMETERS];

static void set_field(struct argument_field field, uint64_t value)
{
    memcpy(storage[field.parameter] + field.offset, &value, field.size);
}

static void set_argument(char *word)
{
    struct argument_field field = {.parameter =
                                       (uint16_t)(strtoul(word, &word, 10) % MOST_PARAMETERS)};
    if (*word == '+')
        field.offset = (uint16_t)strtoul(word + 1, &word, 10);
    field.size = 4;
    for (size_t i = 0; i < kernel->fields.count; i++)
        if (memcmp(&kernel->fields.items[i].place, &field, 2 * sizeof(uint16_t)) == 0)
            field.size = kernel->fields.items[i].place.size;
    uint64_t value = 0;
    word++;
    if (*word == '@')
        value = strtoull(word + 1, &word, 10) << ALLOCATION_SHIFT;
    set_field(field, value + strtoull(word, &word, 0));
    if (*word == '~' && launch.changing_count < MOST_PARAMETERS)
        changing[launch.changing_count++] = field;
}

static void read_sizes(const char *text, uint32_t sizes[3])
{
    for (int d = 0; text && d < 3; d++) {
        char *rest;
        sizes[d] = *text ? (uint32_t)strtoul(text, &rest, 10) : 1;
        text = *text ? rest + (*rest == ',') : text;
    }
}

static void set_launch(char *words)
{
    const struct ptx_facts *facts = ptx_kernel_facts(kernel);
    launch = (struct ptx_launch){
        .shape = {.grid = {1024, 1, 1}, .block = {256, 1, 1}},
        .arguments = arguments,
        .allocations = allocations,
        .changing = changing,
        .multiprocessors = 132,
        .allowed = TRANSFORM_ALL,
    };
    for (size_t i = 0; i < kernel->fields.count; i++) {
        const struct ptx_field *field = &kernel->fields.items[i];
        set_field(field->place,
                  field->uses & PTX_USED_AS_POINTER ? (i + 100) << ALLOCATION_SHIFT : 1024);
    }
    for (char *word; (word = strsep(&words, " "));) {
        read_sizes(text_after(word, "grid="), launch.shape.grid);
        read_sizes(text_after(word, "block="), launch.shape.block);
        launch.shape.cooperative |= strcmp(word, "cooperative") == 0;
        launch.grid_changes |= strcmp(word, "grid_changes") == 0;
        if (*word >= '0' && *word <= '9' && strchr(word, '='))
            set_argument(word);
    }
    for (size_t i = 0; i < facts->pointer_count; i++)
        allocations[i] =
            recompiled_field_value(arguments, facts->pointers[i].field) >> ALLOCATION_SHIFT;
}

static void load_kernel(char *words)
{
    const char *name = strsep(&words, " ");
    while (words && text_count)
        blob_clear(&texts[--text_count]);
    for (const char *path; text_count < MOST_TEXTS && (path = strsep(&words, " "));)
        if (file_read(path, &texts[text_count++]) < 0)
            printf("cannot read %s\n", path);
    struct error error = {0};
    ptx_kernel_free(kernel);
    kernel = ptx_kernel_new(texts, text_count, name, &error);
    if (!kernel)
        printf("declined: %s\n", error_text(&error));
    else if (kernel->facts.parameter_count <= MOST_PARAMETERS)
        set_launch(NULL);
    error_clear(&error);
}

static void print_operand(const struct ptx_operand *operand)
{
    printf(" %s%s", operand->is_negated ? "!" : "", ptx_is_address(operand) ? "[" : "");
    if (operand->kind == PTX_REGISTER)
        printf("%%%" PRIu32, operand->index);
    else if (operand->kind == PTX_SYMBOL)
        printf("%s", kernel->code.symbols[operand->index].name);
    else if (operand->kind == PTX_SPECIAL)
        printf("%s", operand->text);
    else if (operand->kind == PTX_TARGET)
        printf("to %" PRIu32, operand->index);
    else
        printf(operand->kind == PTX_ABSENT ? "_" : "%" PRId64, (int64_t)operand->value);
    if ((operand->kind == PTX_REGISTER || operand->kind == PTX_SYMBOL) && operand->value)
        printf("%+" PRId64, (int64_t)operand->value);
    printf("%s", operand->punctuation & PTX_CLOSES_BRACKET ? "]" : "");
}

static void print_code(void)
{
    for (uint32_t i = 0; i < kernel->code.instruction_count; i++) {
        const struct ptx_instruction *instruction = &kernel->code.instructions[i];
        printf("%" PRIu32 ":", i);
        if (instruction->guard.kind)
            print_operand(&instruction->guard);
        printf(" %s", instruction->mnemonic);
        for (unsigned k = 0; k < instruction->operand_count; k++)
            print_operand(&instruction->operands[k]);
        printf("\n");
    }
}

static void print_facts(void)
{
    const struct ptx_facts *facts = ptx_kernel_facts(kernel);
    for (size_t i = 0; i < facts->pointer_count; i++) {
        const struct ptx_pointer *pointer = &facts->pointers[i];
        printf("pointer %u+%u%s%s\n", pointer->field.parameter, pointer->field.offset,
               pointer->is_read ? " read" : "", pointer->is_written ? " written" : "");
    }
    for (size_t i = 0; i < facts->variable_count; i++)
        printf("variable %s of %zu bytes%s\n", facts->variables[i].symbol, facts->variables[i].size,
               facts->variables[i].is_written ? " written" : "");
    printf("%s", facts->follows_pointers ? "follows pointers\n" : "");
    printf("%s%s%s", facts->reads_elsewhere ? "reads elsewhere\n" : "",
           facts->writes_elsewhere ? "writes elsewhere\n" : "", facts->prints ? "prints\n" : "");
    if (facts->may_keep_running)
        printf("may keep running%s\n", facts->seems_to_wait ? "" : ", but does not seem to wait");
    for (int i = 0; i < TRANSFORM_COUNT; i++)
        if (facts->obstacles[i] && i != TRANSFORM_UNROLL)
            printf("no %s: %s\n", transformation_names[i], facts->obstacles[i]);
    if (facts->shape_matters && facts->shape_matters != facts->obstacles[TRANSFORM_RESHAPE])
        printf("shape matters: %s\n", facts->shape_matters);
    else if (!facts->shape_matters)
        printf("any block shape\n");
}

static void print_plans(const struct ptx_plan *best)
{
    struct ptx_plan plans[PTX_MAX_PLANS];
    size_t count = best ? ptx_plans_near(kernel, &launch, best, plans)
                        : ptx_plans_first(kernel, &launch, plans);
    for (size_t i = 0; i < count; i++) {
        char *text = ptx_plan_text(&plans[i]);
        printf("%s\n", text);
        free(text);
    }
}

static void print_sizes(const char *name, const uint32_t sizes[3])
{
    printf("%s%" PRIu32 ",%" PRIu32 ",%" PRIu32, name, sizes[0], sizes[1], sizes[2]);
}

static void print_guards(const struct recompiled *recompiled)
{
    struct shape shape;
    print_sizes("grid from ", recompiled->least_grid);
    print_sizes(" to ", recompiled->most_grid);
    printf("\n");
    for (size_t i = 0; i < recompiled->value_count; i++) {
        const struct value_guard *guard = &recompiled->values[i];
        printf("%u+%u & 0x%" PRIx64 " is %" PRIu64 "\n", guard->field.parameter,
               guard->field.offset, guard->mask, guard->value);
    }
    for (size_t i = 0; i < recompiled->pointer_count; i++)
        printf("%u+%u is in group %u\n", recompiled->pointers[i].field.parameter,
               recompiled->pointers[i].field.offset, recompiled->pointers[i].group);
    recompiled_shape(recompiled, &launch.shape, &shape);
    print_sizes(recompiled_admits(recompiled, &scope) ? "runs " : "NOT ADMITTED ", shape.grid);
    print_sizes(" blocks of ", shape.block);
    printf(" with %zu arguments\n", recompiled_argument_count(recompiled));
}

static void print_lines(char *source, const char *wanted)
{
    char *rest = strstr(source, "extern \"C\" __global__");
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, wanted))
            printf("%s\n", line + strspn(line, " "));
}

static void emit(const char *command, const char *detail, const struct ptx_plan *plan)
{
    struct error error = {0};
    char *source = ptx_emit(kernel, &launch, plan, &emitted, &error);
    if (!source)
        printf("refused: %s\n", error_text(&error));
    else if (strcmp(command, "guards") == 0)
        print_guards(&emitted);
    else if (strcmp(command, "lines") == 0)
        print_lines(source, detail);
    else if (strcmp(command, "save") != 0)
        printf("%s", source);
    else if (file_publish(detail, 0644, "", source, strlen(source)) < 0)
        printf("cannot write %s\n", detail);
    free(source);
    error_clear(&error);
}

static void run_with_plan(const char *command, char *rest)
{
    struct ptx_plan plan;
    const char *detail = strchr(rest, ':') ? strsep(&rest, ":") : "";
    if (!ptx_plan_parse(rest, &plan)) {
        printf("not a plan\n");
    } else if (strcmp(command, "near") == 0) {
        print_plans(&plan);
    } else if (strcmp(command, "explain") == 0) {
        char *text = ptx_plan_explain(&plan);
        printf("%s", text);
        free(text);
    } else {
        emit(command, detail, &plan);
    }
}

static void run(char *line)
{
    const char *command = strsep(&line, " ");
    if (strcmp(command, "kernel") == 0 && line)
        load_kernel(line);
    else if (!kernel || kernel->facts.parameter_count > MOST_PARAMETERS)
        printf("no kernel\n");
    else if (strcmp(command, "code") == 0)
        print_code();
    else if (strcmp(command, "facts") == 0)
        print_facts();
    else if (strcmp(command, "launch") == 0)
        set_launch(line);
    else if (strcmp(command, "admits") == 0)
        printf("%s\n", recompiled_admits(&emitted, &scope) ? "yes" : "no");
    else if (strcmp(command, "first") == 0)
        print_plans(NULL);
    else
        run_with_plan(command, line ? line : (char[]){""});
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    bool follows_gap = false;
    for (size_t i = 0; i < MOST_PARAMETERS; i++)
        arguments[i] = storage[i];
    while (getline(&line, &capacity, stdin) > 0) {
        bool is_kept = text_after(line, "# ") || text_after(line, "> ");
        if (is_kept)
            printf("%s%s", follows_gap ? "\n" : "", line);
        follows_gap = line[0] == '\n';
        line[strcspn(line, "\n")] = '\0';
        if (text_after(line, "> "))
            run(line + 2);
    }
    free(line);
    return 0;
}
