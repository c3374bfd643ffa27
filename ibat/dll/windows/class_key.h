/* The registry keys of the network adapters, which ordinary users can read. ibatctl shares this, so
 * it needs nothing else of the DLL. */
#ifndef WINDOWS_CLASS_KEY_H
#define WINDOWS_CLASS_KEY_H

#include <windows.h>

#include "base/adapter_key.h"

#define CLASS_KEY \
    "SYSTEM\\CurrentControlSet\\Control\\Class\\{4d36e972-e325-11ce-bfc1-08002be10318}"

/* adapter is its GUID in braces, in either case. It may have been removed, since a key stays.
 * The key is open during the call. */
typedef void class_key_visitor(void *context, const char *adapter, HKEY key,
                               const struct adapter_key *values);

/* Visits every key, or only those that speak of NetworkDirect. Returns Windows's error. */
DWORD class_key_visit(bool every, class_key_visitor *visit, void *context);

#endif
