/* A command describes each thing once, field by field. With --json, a field is printed at once
 * under its key. Otherwise it is kept under its label: the outermost record becomes "label: value"
 * lines, and an array of records a table. A NULL key or label leaves the field out of that format.
 */
#ifndef IBATCTL_RECORD_H
#define IBATCTL_RECORD_H

#include "output/console.h"

/* The key is NULL except within a record. A table's records all have the same labels. */
void record_open(const char *key);
void record_open_array(const char *key);
void record_close(void); /* whichever was opened last */

void record_blank_line(void); /* in text alone */

/* Closes the record of an order, with its outcome as "message". In text, that is all there is. */
int record_done(const char *format, ...) PRINTF_LIKE(1);

void record_number(const char *key, const char *label, uint64_t number);
void record_flag(const char *key, const char *label, bool flag);

/* What is unknown is null in JSON and "-" in text: NULL, a 0 where that is no value, and so on. */
void record_text(const char *key, const char *label, const char *text);
void record_literal(const char *key, const char *label, const char *json);
void record_number_if(bool is_known, const char *key, const char *label, uint64_t number);
void record_nonzero(const char *key, const char *label, uint64_t number);
void record_gid(const char *key, const char *label, const void *gid);
void record_guid(const char *key, const char *label, uint64_t guid);
void record_mac(const char *key, const char *label, const uint8_t *mac);
void record_index(const char *key, const char *label, uint16_t index);
void record_pkey(const char *label, uint16_t pkey);
void record_vlan(const char *label, uint16_t vlan);

/* Changes how the latest field reads in text, unless it is unknown. */
void record_show_as(const char *format, ...) PRINTF_LIKE(1);

/* NULL for 0, and for an id that IBAT has made up, which is not the hardware's GUID. */
const char *hardware_guid_text(uint64_t guid);

#endif
