/* Fails one of ibat.dll's calls to Windows or the C runtime, and counts what the DLL holds. */
#ifndef FAULTS_SABOTEUR_H
#define FAULTS_SABOTEUR_H

#include "imports.h"

/* A new copy of the DLL whose every import that can fail is watched. */
struct library saboteur_load(void);

/* The nth such call from now fails, the stand-in IP Helper's calls included. */
void saboteur_arm(int nth);
/* Returns the name of the call that failed, or NULL if there were fewer. */
const char *saboteur_disarm(void);

/* Blocks of memory, handles, sockets, Winsock starts and tables, since the last load. */
int saboteur_held(void);
void saboteur_fail_one_ioctl(void);
void saboteur_skip_a_minute(void);

#endif
