#include <iba/ibat.h>
#include <stdio.h>

int main(void)
{
    UINT32 version = IbatGetVersion();

    printf("%u.%u.%u\n", version >> 16, version >> 8 & 0xff, version & 0xff);
    return version < IBAT_MAKE_VERSION(2, 0, 0);
}
