/* What each reason means outside the DLL. */
#ifndef DLL_REASON_H
#define DLL_REASON_H

#include "dll/runtime.h"

HRESULT reason_status(IBAT_REASON reason);
IBAT_STEP reason_step(IBAT_REASON reason);

/* A template, in which $s, $d, $h, $m, $i and $p stand for the source, the destination, the next
 * hop, its MAC, the interface and the P_Key. NULL for an unknown reason. */
const char *reason_sentence(UINT32 reason);

#endif
