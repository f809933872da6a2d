#include "preload/cli/journal_reader.h"

#include "policy/base/file.h"
#include "preload/common/journal_format.h"
#include "preload/common/options.h"
#include "preload/common/paths.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int refuse(const char *folder, int cause, struct error *error)
{
    bool lacks_room = cause == ENOSPC || cause == EDQUOT;
    return error_set(error, "cannot write in %s: %s%s", folder, strerror(cause),
                     lacks_room ? "; set TMPDIR to a folder with room" : "");
}

int journal_reader_open(struct journal_reader *journal, struct error *error)
{
    char *folder = journal->folder = paths_make_temporary(error);
    if (!folder)
        return -1;
    char *path = text_path(folder, JOURNAL_EVENTS);
    journal->events = path ? fopen(path, "w+e") : NULL;
    free(path);
    path = journal->events ? text_path(folder, JOURNAL_NO_ERRNO) : NULL;
    bool is_ready =
        path && file_publish(path, 0600, "", "", 0) == 0 && setenv(OPTIONS_JOURNAL, folder, 1) == 0;
    int result = is_ready ? 0 : refuse(folder, errno, error);
    free(path);
    return result;
}

int journal_reader_check(const struct journal_reader *journal, struct error *error)
{
    DIR *listing = opendir(journal->folder);
    int cause = listing ? 0 : errno;
    for (const struct dirent *entry; !cause && listing && (entry = readdir(listing));) {
        const char *number = text_after(entry->d_name, JOURNAL_ERRNO);
        cause = number ? (int)strtol(number, NULL, 10) : 0;
    }
    if (listing)
        closedir(listing);
    return cause ? refuse(journal->folder, cause, error) : 0;
}

void journal_reader_close(struct journal_reader *journal)
{
    if (journal->events)
        fclose(journal->events);
    paths_remove_temporary(journal->folder);
    *journal = (struct journal_reader){0};
}

json_object *journal_read_record(FILE *file)
{
    char *line = NULL;
    size_t capacity = 0;
    json_object *record = NULL;
    clearerr(file);
    for (ssize_t length; !record && (length = getline(&line, &capacity, file)) > 0;) {
        if (line[length - 1] != '\n') {
            fseek(file, -length, SEEK_CUR);
            break;
        }
        line[length - 1] = '\0';
        record = record_parse(line);
    }
    free(line);
    return record;
}
