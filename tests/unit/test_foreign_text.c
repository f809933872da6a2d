/* Bytes from compilers, kernels and files, on their way to a terminal or into JSON. */
#include "preload/cache/cache_entry.h"
#include "preload/cli/format.h"
#include "preload/cli/text_streams.h"
#include "tests/unit/support/child.h"
#include "tests/unit/support/unit.h"

#include "policy/base/hash.h"

#include <stdio.h>

/* Each is the bytes, how they are printed, and how they stand in JSON. */
static const char *const rows[][3] = {
    {"gr\xc3\xb6\xc3\x9f \xe2\x82\xac \xf0\x9f\x99\x82",
     "gr\xc3\xb6\xc3\x9f \xe2\x82\xac \xf0\x9f\x99\x82",
     "gr\xc3\xb6\xc3\x9f \xe2\x82\xac \xf0\x9f\x99\x82"},
    {"\033[2J\a\r", " [2J  ", "\\u001b[2J\\u0007\\r"},
    {"\x7f\xc2\x9bK", "  K", "\\u007f\\u009bK"},
    {"\xe2\x80\xa8-\xe2\x81\xa9", " - ", "\\u2028-\\u2069"},
    {"k\xff", "k?", "k\\uefff"},
    {"\x9bK", "?K", "\\uef9bK"},
    {"\xe2\x82 cut", "?? cut", "\\uefe2\\uef82 cut"},
    {"\xc0\x9b", "??", "\\uefc0\\uef9b"},
    {"\xe0\x80\x9b", "???", "\\uefe0\\uef80\\uef9b"},
    {"\xed\xa0\x80", "???", "\\uefed\\uefa0\\uef80"},
    {"\xf4\x90\x80\x80", "????", "\\ueff4\\uef90\\uef80\\uef80"},
    {"\xee\xbf\xbf\xff", "\xee\xbf\xbf?", "\xee\xbf\xbf\\uefff"},
    {"\\uefff\\\xff", "\\uefff\\?", "\\\\uefff\\\\\\uefff"},
};

/* Standard error has no buffer, so each character arrives there in pieces. */
static int print_rows(const void *unused)
{
    (void)unused;
    if (text_streams_install() < 0)
        return 1;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        puts(rows[i][0]);
        for (const char *at = rows[i][0]; *at; at++)
            fputc(*at, stderr);
        fputc('\n', stderr);
    }
    return fflush(stdout) != 0;
}

static void commands_print_only_text(void **state)
{
    (void)state;
    const char *expected = "";
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        expected = unit_format("%s%s\n", expected, rows[i][1]);
    struct child child = child_run("", print_rows, NULL);
    assert_int_equal(child.status, 0);
    assert_string_equal(child.output, expected);
    assert_string_equal(child.errors, expected);
}

static void a_shortened_name_is_text(void **state)
{
    (void)state;
    assert_string_equal(format_short("k\xff\x9b\033\xc3\xb6", 20).text, "k?? \xc3\xb6");
    assert_string_equal(format_short("abc\xe2\x82\xacxyz", 8).text, "abc...");
}

static void json_is_valid_and_gives_the_same_bytes_back(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        json_object *record = json_object_new_object();
        record_put_text(record, "name", rows[i][0]);
        const char *text = unit_format("%s", record_print(record));
        json_object_put(record);
        assert_string_equal(text, unit_format("{\"name\":\"%s\"}", rows[i][2]));
        record = record_parse(text);
        const char *name = unit_format("%s", record_text(record, "name"));
        json_object_put(record);
        assert_string_equal(name, rows[i][0]);
    }
}

/* A stored decision may have the byte itself, or its escape. */
static void a_checksum_covers_the_bytes_and_not_their_escapes(void **state)
{
    (void)state;
    uint64_t expected = hash_text(0, "\"k\xff\"");
    for (int absent = 0; absent < 6; absent++)
        expected = hash_text(expected, "");
    static const char *const stored[] = {"{\"symbol\":\"k\xff\"}", "{\"symbol\":\"k\\uefff\"}"};
    for (size_t i = 0; i < COUNT_OF(stored); i++) {
        json_object *record = record_parse(stored[i]);
        uint64_t checksum = cache_checksum(record);
        json_object_put(record);
        assert_int_equal(checksum, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(commands_print_only_text),
        UNIT_TEST(a_shortened_name_is_text),
        UNIT_TEST(json_is_valid_and_gives_the_same_bytes_back),
        UNIT_TEST(a_checksum_covers_the_bytes_and_not_their_escapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
