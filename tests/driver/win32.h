/* What the stand-in kernel needs of Win32, whose headers cannot be mixed with the DDK's. */
#ifndef DRIVER_TEST_WIN32_H
#define DRIVER_TEST_WIN32_H

#include "import_table.h"

/* Maps an image and runs none of it. Its imports are not bound. */
void *image_map(const char *path);
void image_unmap(void *image);
any_function image_entry_point(void *image);
const wchar_t *image_message(void *image, unsigned long id, const wchar_t **strings);

/* One more thread of control, which runs only from a resume to its next yield. */
void fiber_create(void(__stdcall *routine)(void *context), void *context);
void fiber_resume(void);
void fiber_yield(void);
void fiber_delete(void);

#endif
