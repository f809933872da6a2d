/* Random expressions, evaluated by the policy language and by a program that cc builds. */
#include "policy/base/text.h"
#include "policy/simplify.h"
#include "tests/unit/support/child.h"
#include "tests/unit/support/sample.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPRESSIONS 3000
#define LAUNCHES 8
#define MAX_DEPTH 5
#define NO_VALUE "none"

enum precedence {
    CONDITIONAL,
    LOGICAL_OR,
    LOGICAL_AND,
    BIT_OR,
    BIT_XOR,
    BIT_AND,
    EQUALITY,
    RELATIONAL,
    SHIFT,
    ADDITIVE,
    MULTIPLICATIVE,
    UNARY,
    PRIMARY,
};

/* L is an operand that needs brackets if it binds less tightly than the form, R one that needs them
 * unless it binds more tightly, and F one that never does. */
static const struct form {
    enum precedence precedence;
    const char *text;
    const char *checked; /* Null where the text serves. */
} forms[] = {
    {CONDITIONAL, "R ? F : L", NULL},
    {LOGICAL_OR, "L || R", NULL},
    {LOGICAL_AND, "L && R", NULL},
    {BIT_OR, "L | R", NULL},
    {BIT_XOR, "L ^ + R", NULL}, /* Without the sign, 2 ^ 5 is refused as a power. */
    {BIT_AND, "L & R", NULL},
    {EQUALITY, "L == R", NULL},
    {EQUALITY, "L != R", NULL},
    {RELATIONAL, "R < R", NULL},
    {RELATIONAL, "R <= R", NULL},
    {RELATIONAL, "R > R", NULL},
    {RELATIONAL, "R >= R", NULL},
    {SHIFT, "L << R", "L << bits(R)"},
    {SHIFT, "L >> R", "L >> bits(R)"},
    {ADDITIVE, "L + R", NULL},
    {ADDITIVE, "L - R", NULL},
    {MULTIPLICATIVE, "L * R", NULL},
    {MULTIPLICATIVE, "L / R", "L / divisor(R)"},
    {MULTIPLICATIVE, "L % R", "modulo(L, R)"},
    {UNARY, "- L", NULL},
    {UNARY, "+ L", NULL},
    {UNARY, "~L", NULL},
    {UNARY, "!L", NULL},
    {PRIMARY, "(F)", NULL},
    {PRIMARY, "min(F, F)", NULL},
    {PRIMARY, "max(F, F)", NULL},
    {PRIMARY, "ceil_div(F, F)", NULL},
    {PRIMARY, "next_pow2(F)", NULL},
    {PRIMARY, "aligned(F, F)", NULL},
    {PRIMARY, "if(F, F, F)", NULL},
};

/* Each expression is there twice. The checked one computes in 128 bits with every step in brackets,
 * and tells whether a step has no value in 64. If all have, the plain one gives the value, so that
 * it is the compiler that decides on precedence. */
static const char prelude[] =
    "#include <stdio.h>\n"
    "typedef __int128 wide;\n"
    "static long a, b, c, d, e, f;\n"
    "static int failed;\n"
    "static wide demand(int holds, wide x) { failed |= !holds; return holds ? x : 1; }\n"
    "static wide fit(wide x) { return demand(x == (long)x, x); }\n"
    "static wide bits(wide x) { return demand(x >= 0 && x < 64, x); }\n"
    "static wide divisor(wide x) { return demand(x != 0, x); }\n"
    "static wide modulo(wide x, wide y) { return x - fit(x / divisor(y)) * y; }\n"
    "static wide min(wide x, wide y) { return x < y ? x : y; }\n"
    "static wide max(wide x, wide y) { return x > y ? x : y; }\n"
    "static wide ceil_div(wide x, wide y)\n"
    "{ return y < 0 ? ceil_div(-x, -y) : (x > 0 ? x + y - 1 : x) / divisor(y); }\n"
    "static wide next_pow2(wide x) { wide p = 1; while (p < x) p *= 2; return p; }\n"
    "static wide aligned(wide x, wide y) { return (unsigned long)x % demand(y > 0, y) == 0; }\n"
    "#define if(c, x, y) ((c) ? (x) : (y))\n"
    "#define TRY(checked, plain) \\\n"
    "    failed = 0, checked, failed ? puts(\"" NO_VALUE
    "\") : printf(\"%ld\\n\", (long)(plain));\n";

struct term {
    const char *text;
    const char *plain; /* C makes truth values ints, so this has casts. */
    const char *checked;
    enum precedence precedence;
};

struct arguments {
    int64_t a;
    int64_t b;
    int32_t c;
    uint8_t d;
    int64_t params[2]; /* e and f */
};

static unsigned short seed[3] = {1, 2, 3};

static size_t below(size_t count)
{
    return (size_t)nrand48(seed) % count;
}

/* Mostly small, so that long expressions have values, and else close to a power of two. */
static int64_t random_number(void)
{
    static const unsigned powers[] = {6, 8, 16, 31, 32, 62, 63};
    uint64_t power = UINT64_C(1) << powers[below(COUNT_OF(powers))];
    return (int64_t)(below(3) ? below(10) : power + below(3) - 1);
}

static int64_t random_signed(void)
{
    int64_t number = random_number();
    return below(3) ? number : ~number;
}

static struct term random_leaf(void)
{
    const char *text;
    if (below(2))
        text = unit_format("%c", (char)('a' + below(6)));
    else
        text = unit_format(below(4) ? "%" PRIu64 : "0x%" PRIx64,
                           (uint64_t)random_number() & INT64_MAX);
    const char *cast = unit_format("(wide)%s", text);
    return (struct term){text, cast, cast, PRIMARY};
}

static struct term random_term(unsigned depth);

static struct term random_operand(unsigned depth, unsigned least_precedence)
{
    struct term term = random_term(depth);
    if (term.precedence < least_precedence) {
        term.text = unit_format("(%s)", term.text);
        term.plain = unit_format("(wide)(%s)", term.plain);
    }
    return term;
}

static const char *fill(const char *form, const char *const *operands)
{
    struct text_builder text = {0};
    for (; *form; form++)
        if (chars_is_one_of(*form, "LRF"))
            text_append_format(&text, "%s", *operands++);
        else
            text_append(&text, form, 1);
    return unit_keep(text_finish(&text));
}

static struct term random_term(unsigned depth)
{
    if (!depth || !below(6))
        return random_leaf();
    const struct form *form = &forms[below(COUNT_OF(forms))];
    const char *spellings[3][3] = {0};
    size_t count = 0;
    for (const char *mark = form->text; (mark = strpbrk(mark, "LRF")); mark++, count++) {
        struct term operand =
            random_operand(depth - 1, *mark == 'F' ? 0 : form->precedence + (*mark == 'R'));
        spellings[0][count] = operand.text;
        spellings[1][count] = operand.plain;
        spellings[2][count] = operand.checked;
    }
    return (struct term){
        fill(form->text, spellings[0]),
        unit_format("%s%s", form->precedence >= UNARY ? "(wide)" : "",
                    fill(form->text, spellings[1])),
        unit_format("fit(%s)", fill(form->checked ? form->checked : form->text, spellings[2])),
        form->precedence,
    };
}

static int build_and_run(const void *unused)
{
    (void)unused;
    return execl("/bin/sh", "sh", "-c", "cc -w -o reference reference.c && ./reference", NULL);
}

/* A line for each launch and expression. */
static const char *ask_compiler(const struct term *terms, const struct arguments *launches)
{
    struct text_builder source = {0};
    text_append_format(&source, "%s", prelude);
    for (size_t i = 0; i < EXPRESSIONS; i++)
        text_append_format(&source, "static void e%zu(void) { TRY(%s, %s) }\n", i + 1,
                           terms[i].checked, terms[i].plain);
    text_append_format(&source, "static void all(void) { %s }\nint main(void) {\n",
                       unit_repeat("e#(); ", EXPRESSIONS));
    for (const struct arguments *launch = launches; launch < launches + LAUNCHES; launch++)
        text_append_format(&source,
                           "a = %#" PRIx64 ", b = %#" PRIx64 ", c = %d, d = %d, e = %#" PRIx64
                           ", f = %#" PRIx64 ", all();\n",
                           (uint64_t)launch->a, (uint64_t)launch->b, launch->c, launch->d,
                           (uint64_t)launch->params[0], (uint64_t)launch->params[1]);
    text_append_format(&source, "}\n");
    unit_write("reference.c", unit_keep(text_finish(&source)));
    struct child child = child_run(unit_format("PATH=%s", getenv("PATH")), build_and_run, NULL);
    if (child.status)
        unit_fail("the reference program failed: %s", child.errors);
    return child.output;
}

static const struct policy *load_terms(const struct term *terms)
{
    struct text_builder text = {0};
    text_append_format(&text, "kernels:\n");
    for (size_t i = 0; i < EXPRESSIONS; i++)
        text_append_format(&text,
                           "- {match: k, args: 'long a, long b, int c, uint8_t d', "
                           "variants: {params: {e: 0, f: 0}, when: '%s'}}\n",
                           terms[i].text);
    return load_text(unit_keep(text_finish(&text)));
}

static void expect(const struct expression *expression, const struct scope *scope,
                   const struct arguments *launch, const char *answer)
{
    int64_t value;
    char ours[32] = NO_VALUE;
    if (expression_evaluate(expression, scope, &value))
        snprintf(ours, sizeof ours, "%" PRId64, value);
    size_t length = strcspn(answer, "\n");
    if (!chars_equals(answer, length, ours))
        unit_fail("with a=%" PRId64 " b=%" PRId64 " c=%d d=%d e=%" PRId64 " f=%" PRId64
                  ", %s%s is %.*s in C, not %s",
                  launch->a, launch->b, launch->c, launch->d, launch->params[0], launch->params[1],
                  scope->params ? "" : "simplified for e and f, ", expression_text(expression),
                  (int)length, answer, ours);
}

/* Takes this launch's answers, and gives how many of them are values. */
static size_t compare(const struct policy *policy, struct arguments *launch, const char **answers)
{
    void *arguments[] = {&launch->a, &launch->b, &launch->c, &launch->d};
    const struct scope without_params = sample_scope_with(arguments);
    struct scope scope = without_params;
    scope.params = launch->params;
    struct arena arena = {0};
    size_t values = 0;
    for (size_t i = 0; i < EXPRESSIONS; i++) {
        const struct expression *when = policy->rules[i].variants->when;
        expect(when, &scope, launch, *answers);
        expect(simplify_expression(&arena, when, &scope), &without_params, launch, *answers);
        values += !text_after(*answers, NO_VALUE);
        *answers += strcspn(*answers, "\n") + 1;
    }
    arena_clear(&arena);
    return values;
}

static void random_expressions_compute_as_in_c(void **state)
{
    (void)state;
    static struct term terms[EXPRESSIONS];
    struct arguments launches[LAUNCHES] = {{INT64_MIN, INT64_MAX, -1, 63, {0, 1}}};
    for (size_t i = 0; i < EXPRESSIONS; i++)
        terms[i] = random_term(1 + i % MAX_DEPTH);
    for (struct arguments *launch = launches + 1; launch < launches + LAUNCHES; launch++) {
        launch->a = random_signed();
        launch->b = random_signed();
        launch->c = (int32_t)random_signed();
        launch->d = (uint8_t)random_signed();
        launch->params[0] = below(2) ? random_signed() : 0;
        launch->params[1] = random_signed();
    }
    const struct policy *policy = load_terms(terms);
    const char *answers = ask_compiler(terms, launches);
    size_t values = 0;
    for (size_t i = 0; i < LAUNCHES; i++)
        values += compare(policy, &launches[i], &answers);
    /* Agreement says little unless both outcomes are common. */
    assert_in_range(values, EXPRESSIONS * LAUNCHES / 2, EXPRESSIONS * LAUNCHES * 9 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(random_expressions_compute_as_in_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
