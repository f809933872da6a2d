#include "preload/cli/format.h"

#include "policy/name_parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define ELLIPSIS "..."

struct phrase format_time(double us)
{
    static const char *const units[] = {"us", "ms", "s"};
    int unit = 0;
    for (; unit < 2 && us >= 999.5; unit++)
        us /= 1000;
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", (us < 9.995) + (us < 99.95), us,
             units[unit]);
    return phrase;
}

struct phrase format_dimensions(const uint32_t values[3])
{
    struct phrase phrase;
    int count = values[2] != 1 ? 3 : values[1] != 1 ? 2 : 1;
    for (int i = 0, length = 0; i < count; i++)
        length += snprintf(phrase.text + length, sizeof phrase.text - length, "%s%" PRIu32,
                           i ? "x" : "", values[i]);
    return phrase;
}

struct phrase format_count(uint64_t count, const char *one, const char *several)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 " %s", count, count == 1 ? one : several);
    return phrase;
}

static struct phrase shorten(const char *text, size_t length, size_t width)
{
    struct phrase phrase;
    if (width >= sizeof phrase.text)
        width = sizeof phrase.text - 1;
    size_t kept = length <= width ? length : width - strlen(ELLIPSIS);
    while (kept && (text[kept] & 0xc0) == 0x80)
        kept--;
    snprintf(phrase.text, sizeof phrase.text, "%.*s%s", (int)kept, text,
             kept < length ? ELLIPSIS : "");
    for (char *at = phrase.text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            *at = ' ';
    return phrase;
}

struct phrase format_short(const char *text, size_t width)
{
    return shorten(text, strlen(text), width);
}

struct phrase format_kernel(const char *name, size_t width)
{
    struct name_parts parts = name_split(name);
    size_t start = parts.parameters - parts.qualified <= width ? parts.qualified : parts.plain;
    return shorten(name + start, parts.parameters - start, width);
}
