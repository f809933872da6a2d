#include "tests/unit/support/load.h"

#include <stdlib.h>

#include "policy/base/text.h"
#define FILE_NAME "ktune.yaml"

const char *in_file(const char *part)
{
    return part;
}

const char *in_rule(const char *part)
{
    unit_write("k.cu", "");
    unit_write("k.ptx", "");
    return unit_format("kernels:\n- <<: {match: k, args: '" LOAD_ARGS "', variants: [{block: 64}]}"
                       "\n  %s\n",
                       unit_replace(part, "\n", "\n  "));
}

const char *in_variant(const char *part)
{
    return in_rule(unit_format("variants:\n- %s", unit_replace(part, "\n", "\n  ")));
}

const char *in_args(const char *part)
{
    return in_rule(unit_format("args: %s", part));
}

const char *in_when(const char *part)
{
    return in_rule(unit_format("when: \"%s\"", part));
}

static void release(void *policy)
{
    policy_free(policy);
}

static const struct policy *try_list(const char *list, const char **message)
{
    struct error error = {0};
    const struct policy_places places = {unit_folder(), unit_path("shipped")};
    struct policy *policy = policy_new(list, &places, &error);
    *message = unit_format("%s", error_text(&error));
    error_clear(&error);
    return policy ? unit_defer(release, policy) : NULL;
}

const struct policy *load_list(const char *list)
{
    const char *message;
    const struct policy *policy = try_list(list, &message);
    if (!policy)
        unit_fail("%s", message);
    return policy;
}

const char *load_list_error(const char *list)
{
    const char *message;
    if (try_list(list, &message))
        unit_fail("%s was accepted", list);
    return message;
}

struct policy *load_shipped(const char *name)
{
    char *shipped = realpath("kernels", NULL);
    struct error error = {0};
    struct policy *policy = policy_new(name, &(struct policy_places){"/", shipped}, &error);
    free(shipped);
    if (!policy)
        print_error("%s\n", error_text(&error));
    error_clear(&error);
    return policy;
}

const struct policy *load_text(const char *text)
{
    return load_list(unit_write(FILE_NAME, text));
}

const struct rule *load_rule(const char *lines)
{
    return load_text(in_rule(lines))->rules;
}

const struct variant *load_variant(const char *lines)
{
    return load_text(in_variant(lines))->rules->variants;
}

struct candidate load_candidate(const char *lines)
{
    struct candidate candidate;
    candidate_first(&candidate, load_variant(lines), 0);
    return candidate;
}

const struct field *load_field(const struct rule *rule, const char *name)
{
    for (size_t i = 0; i < rule->signature.field_count; i++)
        if (strcmp(rule->signature.fields[i].name, name) == 0)
            return &rule->signature.fields[i];
    unit_fail("the rule has no field %s", name);
}

const char *load_names(const struct policy *policy)
{
    const char *names = "";
    for (size_t i = 0; i < policy->rule_count; i++)
        names = unit_format("%s%s%s", names, i ? " " : "", policy->rules[i].name);
    return names;
}

/* How the error must begin. */
static const char *marked_place(const char *text, const char *path)
{
    const char *mark = strchr(text, '@');
    unsigned line = 1;
    unsigned column = 1;
    for (; mark && text < mark; text++) {
        line += *text == '\n';
        column = *text == '\n' ? 1 : column + ((*text & 0xc0) != 0x80);
    }
    return mark ? unit_format("%s:%u:%u: ", path, line, column) : unit_format("%s:", path);
}

void load_assert_refusals(load_context *context, const struct refusal *rows, size_t count)
{
    size_t wrong = 0;
    for (const struct refusal *row = rows; row < rows + count; row++) {
        const char *text = context(row->part);
        const char *path = unit_write(FILE_NAME, unit_replace(text, "@", ""));
        const char *place = marked_place(text, path);
        const char *message;
        bool accepted = try_list(path, &message);
        if (!accepted && text_after(message, place) && strstr(message, row->cause))
            continue;
        print_error("%.100s\n  expected %s...%s\n  got      %s\n", row->part, place, row->cause,
                    accepted ? "no error" : message);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

void load_assert_same(load_context *context, const char *const (*pairs)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t first = load_text(context(pairs[i][0]))->rules->fingerprint;
        uint64_t second = load_text(context(pairs[i][1]))->rules->fingerprint;
        if (first != second)
            unit_fail("\"%s\" and \"%s\" differ", pairs[i][0], pairs[i][1]);
    }
}
