/* Chooses a generated kernel's scalars, and lays all fields out as parameters and members. */
#include "tests/differential/generator/draft.h"

enum {
    WEIGHT_COUNT = 4,
};

void draft_add_field(struct draft *draft, struct field field, const char *spelling,
                     const char *name)
{
    unsigned index = test_kernel_add_field(draft->kernel, field.meaning, field.index, field.type);
    snprintf(draft->field_names[index], NAME_SIZE, "%s", name);
    snprintf(draft->field_types[index], NAME_SIZE, "%s",
             spelling ? spelling : types[field.type].spelling);
}

static void add_scalar(struct draft *draft, enum meaning meaning, enum type type, const char *name)
{
    draft_add_field(draft, (struct field){.meaning = meaning, .type = type}, NULL, name);
}

static void add_sizes(struct draft *draft)
{
    static const enum type size_types[] = {TYPE_S32, TYPE_S32, TYPE_S32, TYPE_U32, TYPE_U64};
    static const char *const names[] = {"nx", "ny", "nz"};
    enum type type = RANDOM_ITEM(&draft->random, size_types);
    for (unsigned i = 0; i < 3; i++) {
        struct field extent = {.meaning = MEANING_EXTENT, .index = i, .type = type};
        if (i < draft->dimensions)
            draft_add_field(draft, extent, NULL, names[i]);
        else
            text_append_format(&draft->declarations, "constexpr int %s = 1;\n", names[i]);
    }
    if (draft->kernel->pitch_is_fixed)
        text_append_format(&draft->declarations, "constexpr int pitch = %u;\n",
                           draft->kernel->columns);
    else
        add_scalar(draft, MEANING_PITCH, type, "pitch");
}

void draft_add_scalars(struct draft *draft)
{
    static const enum type small_types[] = {TYPE_U8, TYPE_S8, TYPE_U16, TYPE_S16, TYPE_S32};
    add_sizes(draft);
    add_scalar(draft, MEANING_COUNT, TYPE_S32, "count");
    add_scalar(draft, MEANING_SHIFT, TYPE_S32, "shift");
    add_scalar(draft, MEANING_NUMBER, TYPE_U32, "number");
    add_scalar(draft, MEANING_NUMBER, RANDOM_ITEM(&draft->random, small_types), "small");
    if (draft_has(draft, LONGS))
        add_scalar(draft, MEANING_NUMBER, TYPE_U64, "large");
    if (draft_has(draft, FLOATS))
        add_scalar(draft, MEANING_NUMBER, TYPE_F32, "factor");
    if (draft_has(draft, DOUBLES))
        add_scalar(draft, MEANING_NUMBER, TYPE_F64, "precise");
}

struct layout {
    uint16_t parameter_count;
    uint16_t struct_size;
    bool members_by_call; /* The struct's address goes to functions that are not inlined. */
};

static void place_parameter(struct draft *draft, struct layout *layout, unsigned index)
{
    text_append_format(&draft->parameters, "%s%s %s", layout->parameter_count ? ", " : "",
                       draft->field_types[index], draft->field_names[index]);
    draft->kernel->fields[index].place.parameter = layout->parameter_count++;
}

static void place_in_struct(struct layout *layout, struct argument_field *place)
{
    place->parameter = 0;
    place->offset = (uint16_t)round_up(layout->struct_size, place->size);
    layout->struct_size = place->offset + place->size;
}

static void place_member(struct draft *draft, struct layout *layout, unsigned index)
{
    const char *name = draft->field_names[index];
    bool by_call = layout->members_by_call && random_chance(&draft->random, 40);
    place_in_struct(layout, &draft->kernel->fields[index].place);
    text_append_format(&draft->declarations, "%s %s;\n", draft->field_types[index], name);
    text_append_format(&draft->body, "auto %s = %s.%s;\n", name,
                       by_call ? "(*returned(&members))" : "members", name);
}

static void place_weights(struct draft *draft, struct layout *layout)
{
    for (unsigned i = 0; i < WEIGHT_COUNT; i++) {
        unsigned index = test_kernel_add_field(draft->kernel, MEANING_NUMBER, 0, TYPE_U32);
        place_in_struct(layout, &draft->kernel->fields[index].place);
    }
    text_append_format(&draft->declarations, "unsigned weights[%d];\n", WEIGHT_COUNT);
    draft->features |= HAS_WEIGHTS;
}

static void place_with_struct(struct draft *draft, const unsigned *order, unsigned count)
{
    struct layout layout = {.parameter_count = 1};
    layout.members_by_call = random_chance(&draft->random, 25);
    unsigned member_count = 1 + random_below(&draft->random, count);
    text_append_format(&draft->parameters, "Members members");
    text_append_format(&draft->declarations, "struct Members {\n");
    for (unsigned i = 0; i < count; i++) {
        if (i == member_count / 2 && random_chance(&draft->random, 50))
            place_weights(draft, &layout);
        (i < member_count ? place_member : place_parameter)(draft, &layout, order[i]);
    }
    text_append_format(&draft->declarations, "};\n");
}

void draft_write_parameters(struct draft *draft)
{
    unsigned order[MOST_FIELDS] = {0}, count = draft->kernel->field_count;
    for (unsigned i = 0; i < count; i++) {
        unsigned other = random_below(&draft->random, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    if (draft_has(draft, STRUCTS)) {
        place_with_struct(draft, order, count);
        return;
    }
    struct layout layout = {0};
    for (unsigned i = 0; i < count; i++)
        place_parameter(draft, &layout, order[i]);
}
