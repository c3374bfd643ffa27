#include "suite.h"

int suite_set_up(void **state)
{
    (void)state;
    memset(&recorder, 0, sizeof(recorder));
    miniport_start(&recorder_provider);
    recorder_take_calls();
    return 0;
}

int suite_set_up_full(void **state)
{
    (void)state;
    memset(&recorder, 0, sizeof(recorder));
    miniport_start_full(&recorder_provider);
    recorder_take_calls();
    return 0;
}

int suite_tear_down(void **state)
{
    (void)state;
    miniport_stop();
    REQUIRE(!recorder.registered);
    kernel_reset();
    return 0;
}

int main(void)
{
    int failures = run_macs() + run_arp() + run_nd() + run_endpoints() + run_adapters() +
                   run_addresses() + run_sa() + run_dhcp() + run_groups();

    return failures != 0;
}
