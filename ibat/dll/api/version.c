#include <iba/ibat.h>

UINT32 WINAPI IbatGetVersion(void)
{
    return IBAT_MAKE_VERSION(VERSION_MAJOR, VERSION_MINOR, VERSION_PATCH);
}
