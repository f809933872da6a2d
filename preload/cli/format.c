#include "preload/cli/format.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"
#include "policy/name_parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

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

struct phrase format_count(uint64_t count, const char *noun)
{
    struct phrase phrase;
    const char *plural = text_ends_with(noun, "ch") || text_ends_with(noun, "s") ? "es" : "s";
    snprintf(phrase.text, sizeof phrase.text, "%s%" PRIu64 " %s%s",
             count == UINT64_MAX ? "over " : "", count, noun, count == 1 ? "" : plural);
    return phrase;
}

struct phrase format_microseconds(double us)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f", (us < 10) + (us < 1000), us);
    return phrase;
}

struct phrase format_date(int64_t time_s)
{
    struct phrase phrase;
    struct tm parts;
    bool known = time_s > 0 && localtime_r(&(time_t){time_s}, &parts) &&
                 strftime(phrase.text, sizeof phrase.text, "%Y-%m-%d %H:%M", &parts);
    return known ? phrase : (struct phrase){"date unknown"};
}

static struct phrase shorten(const char *text, size_t length, size_t width)
{
    struct phrase phrase;
    if (width >= sizeof phrase.text)
        width = sizeof phrase.text - 1;
    size_t kept = length <= width ? length : width - strlen(ELLIPSIS);
    while (kept && kept < length && (text[kept] & 0xc0) == 0x80)
        kept--;
    snprintf(phrase.text, sizeof phrase.text, "%.*s%s", (int)kept, text,
             kept < length ? ELLIPSIS : "");
    chars_clean(phrase.text);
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

char *format_candidate(struct candidate_label label)
{
    const char *plan = record_text(label.params, LABEL_PLAN);
    if (!plan || json_object_object_length(label.params) > 1)
        return label_text(label);
    return text_format("%s (%s)", text_or_empty(label.variant), plan);
}
