#include "preload/fatbin/fatbin.h"

#include <limits.h>
#include <lz4.h>
#include <zstd.h>

#define FLAG_LZ4 0x2000
#define FLAG_ZSTD 0x8000
#define FLAG_EXACT 0x100000
#define FLAG_FAMILY 0x200000

/* No header of the toolkit's has these layouts. They are what nvcc 12.4 to 13.0 write. */
struct fatbin_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t body_size;
};

struct entry_header {
    uint16_t kind;
    uint16_t version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t compressed_size;
    uint32_t options_place; /* The offset of a struct place, or 0. */
    uint16_t code_version[2];
    uint32_t architecture;
    uint32_t name[2];
    uint64_t flags;
    uint64_t reserved;
    uint64_t expanded_size;
};

struct place {
    uint32_t offset;
    uint32_t size;
};

static bool read_options(struct span head, const struct entry_header *header, struct span *options)
{
    struct place place;
    *options = (struct span){"", 0};
    if (header->kind != FATBIN_PTX || !header->options_place)
        return true;
    return span_read(head, header->options_place, &place, sizeof place) &&
           span_part(head, place.offset, place.size, options);
}

static enum target_kind kind_of_target(uint64_t flags)
{
    return flags & FLAG_EXACT ? TARGET_EXACT : flags & FLAG_FAMILY ? TARGET_FAMILY : TARGET_PLAIN;
}

bool fatbin_take_entry(struct span *entries, struct fatbin_entry *entry)
{
    struct entry_header header;
    struct span rest = *entries;
    struct span head;
    struct span body;
    if (!span_read(rest, 0, &header, sizeof header) || header.header_size < sizeof header ||
        !span_take(&rest, header.header_size, &head) ||
        !span_take(&rest, header.padded_size, &body))
        return false;
    bool is_compressed = header.flags & (FLAG_LZ4 | FLAG_ZSTD);
    *entry = (struct fatbin_entry){
        .kind = header.kind,
        .target = {header.architecture, kind_of_target(header.flags)},
        .flags = header.flags,
        .expanded_size = is_compressed ? header.expanded_size : body.size,
    };
    if (!span_part(body, 0, is_compressed ? header.compressed_size : body.size, &entry->stored) ||
        !read_options(head, &header, &entry->options))
        return false;
    *entries = rest;
    return true;
}

bool fatbin_take(struct span *rest, struct span *entries)
{
    struct fatbin_header header;
    struct span head;
    if (!span_starts_with(*rest, FATBIN_START) || !span_read(*rest, 0, &header, sizeof header) ||
        header.header_size < sizeof header || !span_take(rest, header.header_size, &head) ||
        !span_take(rest, header.body_size, entries))
        return false;
    struct span unread = *entries;
    for (struct fatbin_entry entry; fatbin_take_entry(&unread, &entry);)
        continue;
    return unread.size == 0;
}

size_t fatbin_choose(struct span entries, enum fatbin_kind kind, struct target gpu,
                     struct fatbin_entry *chosen)
{
    size_t count = 0;
    for (struct fatbin_entry entry; fatbin_take_entry(&entries, &entry);) {
        if (entry.kind != kind || entry.target.kind > gpu.kind ||
            !target_suits(entry.target, kind == FATBIN_CUBIN, gpu.architecture))
            continue;
        int order = count ? target_compare(entry.target, chosen->target) : 1;
        if (order > 0) {
            *chosen = entry;
            count = 0;
        }
        count += order >= 0;
    }
    return count;
}

size_t fatbin_find(struct span entries, enum fatbin_kind kind, struct target target,
                   struct fatbin_entry *found)
{
    size_t count = 0;
    for (struct fatbin_entry entry; fatbin_take_entry(&entries, &entry);) {
        if (entry.kind == kind && target_compare(entry.target, target) == 0) {
            *found = entry;
            count++;
        }
    }
    return count;
}

bool fatbin_is_compressed(const struct fatbin_entry *entry)
{
    return entry->flags & (FLAG_LZ4 | FLAG_ZSTD);
}

static bool decompress(const struct fatbin_entry *entry, struct blob *contents)
{
    struct span stored = entry->stored;
    if (entry->flags & FLAG_ZSTD)
        return ZSTD_decompress(contents->data, contents->size, stored.data, stored.size) ==
               contents->size;
    return stored.size <= INT_MAX && contents->size <= INT_MAX &&
           LZ4_decompress_safe(stored.data, contents->data, (int)stored.size,
                               (int)contents->size) == (int)contents->size;
}

int fatbin_expand(const struct fatbin_entry *entry, struct blob *contents, struct error *error)
{
    bool is_compressed = fatbin_is_compressed(entry);
    if (blob_fill(contents, is_compressed ? NULL : entry->stored.data, entry->expanded_size) < 0)
        return error_no_memory(error);
    if (!is_compressed || decompress(entry, contents))
        return 0;
    blob_clear(contents);
    return error_set(error, "the compressed code in the kernel's fatbin is damaged");
}
