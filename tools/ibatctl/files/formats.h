/* The text files that ibatctl reads. None of this needs an operating system. */
#ifndef IBATCTL_FORMATS_H
#define IBATCTL_FORMATS_H

#include "common/notation.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define BLANKS " \t"
#define ANY_SEPARATOR BLANKS ",;"
#define RULE_CHARACTERS "-=+|:"

enum {
    WORD_SIZE = 256,
    MOST_WANTED = 4, /* columns that a format reads */
    MOST_TITLES = 50 /* lines above a table's header */
};

/* ---- reader.c: lines and words ---- */

struct reader {
    const char *next;
    size_t most; /* entries that the file may have */
    size_t count;
    unsigned line;               /* of the last entry, or of the mistake */
    char error[WORD_SIZE + 160]; /* empty unless a line is wrong */
    const char *warning;         /* about the whole file, to follow its name; or NULL */
};

/* The text is UTF-8, though comments may hold any bytes, and has room for one byte more. It is
 * rewritten with plain blanks and \n, and no colours. This and all that return bool below stop at a
 * mistake. */
bool reader_start(struct reader *reader, char *text, size_t size, size_t most);

/* The next line, which ends at \n or with the text; or NULL. */
const char *reader_line(struct reader *reader);

static inline bool at_line_end(const char *at)
{
    return !*at || *at == '\n';
}

/* Copies so many bytes, unless they are too many for a word. */
bool reader_copy(struct reader *reader, const char *text, size_t length, char word[WORD_SIZE]);

/* Counts entries against the limit. */
bool reader_count(struct reader *reader, uint64_t entries);

/* Sets the error and returns false. */
bool reader_reject(struct reader *reader, const char *format, ...)
    __attribute__((format(__printf__, 2, 3)));

/* NULL for an IP address or a possible host name; else what the text is not. */
const char *host_mistake(const char *text);

/* ---- table.c: cells, headers and rows ---- */

/* Reads one cell, cut to fit, and the separator after it. If a blank is among the separators, a run
 * of them is one. Returns the cell's full length. */
size_t table_take_cell(const char **text, const char *separators, char cell[WORD_SIZE]);

struct table_layout {
    const char *separators;
    const char *rule; /* the dashes below the header, if their runs mark the columns; or NULL */
    /* For each wanted column: where it is, from 1, or 0; and how many have one of its headings. */
    size_t positions[MOST_WANTED], matches[MOST_WANTED];
    char heading[WORD_SIZE]; /* of the first wanted column */
    size_t width;            /* cells of the header that are not empty */
    bool has_data;           /* one of them is a number, an address or a launcher's option */
};

/* Fills in a table whose separators and rule are set. Each wanted column has a list of headings
 * such as " host name ", the best first, in lower case and without punctuation. NULL ends the
 * lists. */
void table_read_header(const char *line, const char *const headings[], struct table_layout *table);

/* The next line that is not blank, a comment or a rule; or NULL. */
const char *table_next_row(struct reader *reader);

/* Gives the wanted cells that the row has. A quoted one may hold line ends, and so take more lines.
 */
bool table_read_row(struct reader *reader, const char *line, const struct table_layout *table,
                    char cells[MOST_WANTED][WORD_SIZE]);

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

/* The hosts of a job, as schedulers and launchers write them. A run of one host gives it once. */
format_reader host_lines_read;

/* The same, or a table with a header. */
format_reader host_list_read;

/* "name-or-IP GID" lines as ibacm has them, or a table with a header. */
format_reader hosts_file_read;

/* The adapters' ports in the output of ibnetdiscover or iblinkinfo, or in OpenSM's guid2lid.
 * is_listing is also true of other InfiniBand tools' output, which listing_read then names. */
format_reader listing_read;
bool is_listing(const struct reader *reader);

/* ---- fold.c ---- */

/* The names without repeats as a Slurm host list, such as "node[017-032,040],store1". The caller
 * frees it. NULL if memory runs out. */
char *fold_hosts(const char *const *names, size_t count);

#endif
