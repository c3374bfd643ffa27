/* The devices' security descriptors, in self-relative form. They are plain bytes, so a test in user
 * mode can hand the very same ones to AccessCheck. */
#ifndef DRIVER_DESCRIPTOR_H
#define DRIVER_DESCRIPTOR_H

/* Owned by the administrators. Everything for SYSTEM and administrators, and nothing else. */
extern const void *const descriptor_control;

/* The same, and reading and writing for everyone. */
extern const void *const descriptor_public;

#endif
