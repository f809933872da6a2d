/* Chooses a generated kernel's buffers, and the way in which it gets the address of each. */
#include "tests/differential/generator/draft.h"

#include <string.h>

static enum type choose_type(struct draft *draft)
{
    static const enum type others[] = {TYPE_U8,  TYPE_S8,    TYPE_U16,  TYPE_S16,
                                       TYPE_U64, TYPE_U32X2, TYPE_U32X4};
    struct random *random = &draft->random;
    if (draft_has(draft, DOUBLES) && random_chance(random, 50))
        return TYPE_F64;
    if (draft_has(draft, FLOATS) && random_chance(random, 70))
        return TYPE_F32;
    if (draft_has(draft, LONGS) && random_chance(random, 30))
        return TYPE_S64;
    if (random_chance(random, draft_has(draft, MIXED_WIDTHS) ? 60 : 10))
        return RANDOM_ITEM(random, others);
    return random_chance(random, 60) ? TYPE_U32 : TYPE_S32;
}

static void add_address_field(struct draft *draft, enum meaning meaning, unsigned index,
                              const char *spelling)
{
    bool is_half = meaning == MEANING_LOW_HALF || meaning == MEANING_HIGH_HALF;
    struct field field = {
        .meaning = meaning, .index = index, .type = is_half ? TYPE_U32 : TYPE_U64};
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s%u", meaning == MEANING_HIGH_HALF ? "high" : "a", index);
    draft_add_field(draft, field, spelling, name);
}

static void pass_pointer(struct draft *draft, unsigned index, const char *element)
{
    char spelling[NAME_SIZE];
    snprintf(spelling, sizeof spelling, "%s *", element);
    add_address_field(draft, MEANING_ADDRESS, index, spelling);
    text_append_format(&draft->pointers, "auto *p%u = a%u;\n", index, index);
}

static void pass_integer(struct draft *draft, unsigned index, const char *element)
{
    add_address_field(draft, MEANING_ADDRESS, index, NULL);
    text_append_format(&draft->pointers, "auto *p%u = (%s *)a%u;\n", index, element, index);
}

static void pass_halves(struct draft *draft, unsigned index, const char *element)
{
    add_address_field(draft, MEANING_LOW_HALF, index, NULL);
    add_address_field(draft, MEANING_HIGH_HALF, index, NULL);
    text_append_format(&draft->pointers, "auto *p%u = (%s *)((size_t)high%u << 32 | a%u);\n", index,
                       element, index, index);
}

static void pass_end(struct draft *draft, unsigned index, const char *element)
{
    add_address_field(draft, MEANING_END, index, "void *");
    text_append_format(&draft->pointers, "auto *p%u = (%s *)a%u - %d * pitch;\n", index, element,
                       index, ROWS);
}

static void pass_distance(struct draft *draft, unsigned index, const char *element)
{
    draft->kernel->buffers[index].storage = STORAGE_WITH_FIRST;
    draft->kernel->has_distances = true;
    add_address_field(draft, MEANING_DISTANCE, index, "long long");
    text_append_format(&draft->pointers, "auto *p%u = (%s *)((char *)p0 + a%u);\n", index, element,
                       index);
}

static void declare_variable(struct draft *draft, unsigned index, const char *element)
{
    struct buffer *buffer = &draft->kernel->buffers[index];
    bool fits = buffer->role == ROLE_TABLE || buffer->role == ROLE_ADDRESS;
    bool is_constant = fits && random_chance(&draft->random, 60);
    buffer->storage = is_constant ? STORAGE_CONSTANT : STORAGE_DEVICE;
    text_append_format(&draft->declarations, "%s %s buffer%u[%zu];\n",
                       is_constant ? "__constant__" : "__device__", element, index,
                       buffer_length(buffer, draft->kernel->columns + MOST_PITCH_PADDING));
    text_append_format(&draft->pointers, "auto *p%u = VARIABLE(%u);\n", index, index);
}

static void pass_in_memory(struct draft *draft, unsigned index, const char *element)
{
    struct buffer address = {.role = ROLE_ADDRESS, .type = TYPE_U64, .other = index};
    unsigned holder = test_kernel_add_buffer(draft->kernel, address);
    if (draft_has(draft, VARIABLES) && random_chance(&draft->random, 60))
        declare_variable(draft, holder, "void *");
    else
        pass_pointer(draft, holder, "void *");
    text_append_format(&draft->pointers, "auto *p%u = (%s *)*p%u;\n", index, element, holder);
}

static void pass_oddly(struct draft *draft, unsigned index, const char *element)
{
    const struct test_kernel *kernel = draft->kernel;
    unsigned way = random_below(&draft->random, 8);
    bool has_rows = kernel->buffers[index].role <= ROLE_INPUT;
    if (way == 0)
        pass_halves(draft, index, element);
    else if (way == 1 && has_rows)
        pass_end(draft, index, element);
    else if (way == 2 && index > 0 && !buffer_is_variable(&kernel->buffers[0]))
        pass_distance(draft, index, element);
    else if (way > 3 && index < MOST_BUFFERS / 2)
        pass_in_memory(draft, index, element);
    else
        pass_integer(draft, index, element);
}

static void add(struct draft *draft, struct buffer buffer, unsigned uses)
{
    unsigned index = test_kernel_add_buffer(draft->kernel, buffer);
    const char *element = types[buffer.type].spelling;
    unsigned variable_percent = buffer.role == ROLE_TABLE ? 80 : 25;
    draft->uses[index] = uses;
    if (!buffer.may_be_null && draft_has(draft, VARIABLES) &&
        random_chance(&draft->random, variable_percent))
        declare_variable(draft, index, element);
    else if (!buffer.may_be_null && draft_has(draft, ODD_ADDRESSES) &&
             random_chance(&draft->random, 45))
        pass_oddly(draft, index, element);
    else
        pass_pointer(draft, index, element);
}

static void add_owned(struct draft *draft, enum type main_type)
{
    const unsigned read = 1 << USE_OWNED, written = read | 1 << USE_WRITTEN;
    struct buffer buffer = {.role = ROLE_OWNED, .type = main_type};
    add(draft, buffer, written | 1 << USE_MAIN);
    for (unsigned left = 1 + random_below(&draft->random, 2); left > 0; left--) {
        buffer.type = random_chance(&draft->random, 85) ? main_type : choose_type(draft);
        unsigned main_use = buffer.type == main_type ? 1 << USE_MAIN : 0;
        add(draft, buffer, random_chance(&draft->random, 50) ? written | main_use : read);
    }
    if (random_chance(&draft->random, 10)) {
        buffer.may_be_null = true;
        add(draft, buffer, 1 << USE_OPTIONAL);
        draft->features |= HAS_OPTIONAL;
    }
}

static void add_counters(struct draft *draft)
{
    static const char *const operations[] = {"Add", "Add", "Min", "Max", "Xor", "Sub"};
    struct buffer buffer = {.role = ROLE_COUNTERS};
    buffer.operation = random_below(&draft->random, COUNT_OF(operations));
    bool may_be_long = draft_has(draft, LONGS) && strcmp(operations[buffer.operation], "Sub") != 0;
    buffer.type = may_be_long ? TYPE_U64 : random_chance(&draft->random, 50) ? TYPE_U32 : TYPE_S32;
    text_append_format(&draft->declarations, "#define COUNT atomic%s\n",
                       operations[buffer.operation]);
    for (unsigned left = 1 + random_below(&draft->random, 2); left > 0; left--)
        add(draft, buffer, 1 << USE_COUNTERS);
}

void draft_add_buffers(struct draft *draft)
{
    enum type main_type = choose_type(draft);
    if (main_type == TYPE_U32 || main_type == TYPE_S32)
        draft->features |= WORD_ELEMENTS;
    if (draft_has(draft, COLUMNS))
        add_owned(draft, main_type);
    add(draft, (struct buffer){.role = ROLE_INPUT, .type = choose_type(draft)}, 1 << USE_INPUT);
    if (draft_has(draft, ATOMICS))
        add_counters(draft);
    if (draft_has(draft, VARIABLES) || random_chance(&draft->random, 20)) {
        add(draft, (struct buffer){.role = ROLE_TABLE, .type = choose_type(draft)}, 1 << USE_TABLE);
        draft->features |= HAS_TABLE;
    }
}
