#include "preload/cache/build_inputs.h"
#include "tests/unit/support/load.h"

static uint64_t hash_of(const struct rule *rule)
{
    struct error error = {0};
    uint64_t hash;
    if (source_hash(rule, &hash, &error) < 0)
        unit_fail("%s", error_text(&error));
    return hash;
}

static const char *joined(const struct text_list *list)
{
    return unit_replace(unit_join(list, "", " "), unit_folder(), "HERE");
}

static void a_recipe_sorts_options_and_makes_paths_absolute(void **state)
{
    (void)state;
    const struct rule *rule = load_rule("variants:\n- source: $F.cu\n  params: {F: k, R: 32}\n"
                                        "  options: -Ia -I b --include-path=/c --maxrregcount=$R "
                                        "-include d.h --pre-include=e.h -G");
    struct candidate candidate;
    struct build_inputs inputs;
    candidate_first(&candidate, rule->variants, 0);
    assert_int_equal(build_inputs_fill(&inputs, rule, &candidate), 0);
    assert_string_equal(inputs.source, unit_path("k.cu"));
    assert_true(inputs.compiled);
    assert_string_equal(joined(&inputs.directories), "HERE/a HERE/b /c ");
    assert_string_equal(joined(&inputs.pre_includes), "HERE/d.h HERE/e.h ");
    assert_string_equal(joined(&inputs.options), "--maxrregcount=32 -G ");
    build_inputs_clear(&inputs);
}

static void the_hash_covers_every_file_that_may_be_read(void **state)
{
    (void)state;
    static const char *const files[][2] = {
        {"one.cu",
         "#include \"near/a.h\"\n#if 0\n  # include <far.h>\n#endif\n#include <cuda.h>\n"},
        {"near/a.h", "#include \"b.h\"\n"},
        {"near/b.h", "#include \"a.h\"\n"},
        {"headers/far.h", ""},
        {"first.h", ""},
        {"two.cu", ""},
        {"image.ptx", ""},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        unit_write(files[i][0], files[i][1]);
    const struct rule *rule = load_rule("variants:\n- source: image.ptx\n- source: $F.cu\n"
                                        "  params: {F: [one, two]}\n"
                                        "  options: -I headers -include first.h");
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        uint64_t before = hash_of(rule);
        unit_write(files[i][0], unit_format("%s// edited\n", files[i][1]));
        if (hash_of(rule) == before)
            unit_fail("an edit to %s goes unnoticed", files[i][0]);
    }
    uint64_t before = hash_of(rule);
    unit_write("b.h", "// never included\n");
    assert_int_equal(hash_of(rule), before);
}

static void where_the_files_lie_does_not_count(void **state)
{
    (void)state;
    uint64_t hashes[2];
    for (size_t i = 0; i < COUNT_OF(hashes); i++) {
        unit_write(unit_format("%zu/k.cu", i), "#include \"k.h\"\n");
        unit_write(unit_format("%zu/k.h", i), "int x;\n");
        const char *path = unit_write(unit_format("%zu/a.yaml", i), in_variant("source: k.cu"));
        hashes[i] = hash_of(load_list(path)->rules);
    }
    assert_int_equal(hashes[0], hashes[1]);
}

#define QUOTING "#define TEXT(x) #x\n#define QUOTED(x) TEXT(x)\n#define JOIN(a, b) a##b\n"

static void a_header_is_covered_however_it_is_named(void **state)
{
    (void)state;
    /* The source, its variant's other keys, and the header. */
    static const char *const rows[][3] = {
        {"#define H \"plain.h\"\n#include H\n", "", "plain.h"},
        {"#if A\n#define H \"a.h\"\n#else\n#define H \"b b.h\"\n#endif\n#include H", "", "b b.h"},
        {"#define H <far.h> // there\n#include H\n", "options: -I headers", "headers/far.h"},
        {"#include H\n", "options: ['-DH=\"option.h\"']", "option.h"},
        {"#include H\n", "options: ['-D', 'H=\"apart.h\"']", "apart.h"},
        {"#include \"names.h\"\n#include FIRST\n#include SECOND\n", "", "second.h"},
        {QUOTING "#include QUOTED(KIND/tile-x.cuh)\n", "params: {KIND: [wide, tall]}",
         "tall/tile-x.cuh"},
        {QUOTING "#define NAME(n) JOIN(size_, n)\n#include QUOTED(NAME(N).h)\n",
         "constants: {N: 8 * 8}", "size_64.h"},
        {QUOTING "#define H_2 \"two.h\"\n#include JOIN(H_, 2)\n", "", "two.h"},
        {QUOTING "#include QUOTED(../up.h)\n", "options: -I headers", "up.h"},
        {"\xEF\xBB\xBF#include H\r\n", "options: ['-DH=\"marked.h\"']", "marked.h"},
        {"#define H \\\n  \"continued.h\"\n#inc\\\r\nlude H\n", "", "continued.h"},
        {"/**/ # /* a\n */ include/**/\"comment.h\"\n", "", "comment.h"},
        {"#define H \"behind.h\"\n/* a */ #include H\n", "", "behind.h"},
        {"#include_next <next.h>\n", "options: -I . -isystem headers", "headers/next.h"},
    };
    unit_write("names.h", "#define FIRST \"first.h\"\n");
    unit_write("first.h", "#define SECOND \"second.h\"\n");
    unit_write("next.h", "");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        unit_write("macro.cu", rows[i][0]);
        unit_write(rows[i][2], "");
        const struct rule *rule =
            load_rule(unit_format("variants:\n- source: macro.cu\n  %s", rows[i][1]));
        uint64_t before = hash_of(rule);
        unit_write("x.h", unit_format("// never included, %zu\n", i));
        assert_int_equal(hash_of(rule), before);
        unit_write(rows[i][2], "// edited\n");
        if (hash_of(rule) == before)
            unit_fail("an edit to %s goes unnoticed", rows[i][2]);
    }
}

static void prose_names_no_header(void **state)
{
    (void)state;
    unit_write("prose.cu", "// No need to #include other.h here.\n");
    const struct rule *rule = load_rule("variants: [{source: prose.cu}]");
    uint64_t before = hash_of(rule);
    unit_write("other.h", "int x;\n");
    assert_int_equal(hash_of(rule), before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_recipe_sorts_options_and_makes_paths_absolute),
        UNIT_TEST(the_hash_covers_every_file_that_may_be_read),
        UNIT_TEST(where_the_files_lie_does_not_count),
        UNIT_TEST(a_header_is_covered_however_it_is_named),
        UNIT_TEST(prose_names_no_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
