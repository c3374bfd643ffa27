/* The text files that ibatctl reads. None of this needs an operating system. */
#ifndef IBATCTL_FORMATS_H
#define IBATCTL_FORMATS_H

#include "common/notation.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

enum {
    WORD_SIZE = 256
};

/* ---- reader.c: lines and words ---- */

struct reader {
    const char *next;
    size_t most; /* entries that the file may have */
    size_t count;
    unsigned line;               /* of the last entry, or of the mistake */
    char error[WORD_SIZE + 160]; /* empty unless a line is wrong */
};

/* The text is UTF-8, though comments may hold any bytes, and has room for one byte more. It is
 * rewritten with plain blanks and \n. This and all that return bool below stop at a mistake. */
bool reader_start(struct reader *reader, char *text, size_t size, size_t most);

/* The next line, which ends at \n or with the text; or NULL. */
const char *reader_line(struct reader *reader);

/* Copies so many bytes, unless they are too many for a word. */
bool reader_copy(struct reader *reader, const char *text, size_t length, char word[WORD_SIZE]);

/* Counts entries against the limit. */
bool reader_count(struct reader *reader, uint64_t entries);

/* Sets the error and returns false. */
bool reader_reject(struct reader *reader, const char *format, ...)
    __attribute__((format(__printf__, 2, 3)));

/* NULL for an IP address or a possible host name; else what the text is not. */
const char *host_mistake(const char *text);

/* ---- The formats. Each calls back for every entry. ---- */

struct entry {
    const char *host;
    const char *rdma_host; /* whose addresses count: the same, unless a host list has ifhn */
    IBAT_GID gid;          /* a hosts file's. A fabric listing gives its second half, the GUID */
    /* The next three are a fabric listing's, in network order, and 0 where it has none. */
    uint64_t ca_guid;
    uint16_t lid;
    uint8_t port_number;
    unsigned line;
};

typedef void entry_visitor(void *context, const struct entry *entry);
typedef bool format_reader(struct reader *reader, entry_visitor *visit, void *context);

/* The hosts of a job, as MS-MPI, MPICH, Open MPI and Slurm take them. */
format_reader host_list_read;

/* "name-or-IP GID" lines as ibacm has them, or a table with a header. */
format_reader hosts_file_read;

/* The adapters' ports in the output of ibnetdiscover, with or without -p. */
format_reader listing_read;
bool is_listing(const struct reader *reader);

/* ---- fold.c ---- */

/* The names without repeats as a Slurm host list, such as "node[017-032,040],store1". The caller
 * frees it. NULL if memory runs out. */
char *fold_hosts(const char *const *names, size_t count);

#endif
