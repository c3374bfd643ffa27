#ifndef IBATCTL_FILE_H
#define IBATCTL_FILE_H

#include "output/console.h"
#include "files/formats.h"

/* Closes the file, or exits on a failure. The caller frees the bytes, after which there is room
 * for one more. */
char *file_read_bytes(HANDLE file, const char *path, size_t *size);

/* Gives a reader of the whole file. A byte order mark declares UTF-16; anything else is taken for
 * UTF-8. "-" is standard input. */
struct reader file_read_text(const char *path, size_t most_entries);

/* Exits with the reader's mistake, if it has met one, and prints its warning. */
void file_require_no_mistake(const char *path, const struct reader *reader);

#endif
