/* A command describes each thing once, as a record, which is then printed as text or as JSON. */
#ifndef IBATCTL_RECORD_H
#define IBATCTL_RECORD_H

#include "output/console.h"

enum {
    RECORD_MAX_FIELDS = 40,
    RECORD_MAX_TEXT = 640
};

struct field {
    const char *key;   /* in JSON; NULL leaves the field out of it */
    const char *label; /* in text; likewise */
    bool quoted;
    char value[RECORD_MAX_TEXT];
    char shown[RECORD_MAX_TEXT];
};

struct record {
    size_t count;
    struct field fields[RECORD_MAX_FIELDS];
};

/* Empties and returns the program's one record. */
struct record *record_start(void);

void record_text(struct record *record, const char *key, const char *label, const char *text);
void record_number(struct record *record, const char *key, const char *label, uint64_t number);
void record_tenths(struct record *record, const char *key, const char *label, unsigned tenths);
void record_flag(struct record *record, const char *key, const char *label, bool flag);
void record_vlan(struct record *record, const char *label, uint16_t vlan);

/* NULL for 0, and for an id that IBAT has made up, which is not the hardware's GUID. */
const char *hardware_guid_text(uint64_t guid);

/* These are null for the value that means unknown. */
void record_guid(struct record *record, const char *key, const char *label, uint64_t guid);
void record_index(struct record *record, const char *key, const char *label, uint16_t index);
void record_pkey(struct record *record, const char *label, uint16_t pkey);

/* These change the latest field: how it reads in text, and to null ("-") if it has no value. */
void record_show_as(struct record *record, const char *format, ...) PRINTF_LIKE(2);
void record_null_if(struct record *record, bool condition);

/* One "label: value" a line, or an object. */
void record_print(const struct record *record);

/* The outcome of an order: the sentence, or the record with it as "message". */
int record_done(struct record *record, const char *format, ...) PRINTF_LIKE(2);

/* Is called for a row more than once, and gives every row the same labels. */
typedef void record_describer(struct record *record, const void *rows, size_t index);

/* Aligned columns under their labels, or an array of objects. */
void record_print_table(const char *key, const void *rows, size_t count,
                        record_describer *describe);

/* For output that nests; they do nothing without --json. key is NULL outside an object. */
void json_open(const char *key, char bracket);
void json_fields(const struct record *record);
void json_object(const char *key, const struct record *record);
void json_text(const char *key, const char *text); /* of any length */
void json_close(char bracket);

#endif
