/* Makes the IP stack ask for a neighbour, without waiting, by giving it something to send to the
 * neighbour's discard port. Only the engine calls these. */
#ifndef DLL_PROBE_H
#define DLL_PROBE_H

#include "dll/runtime.h"

/* Starts zeroed. Keeps its socket for as long as the source stays the same. */
struct prober {
    bool has_winsock, has_socket;
    SOCKET socket;
    uint32_t index;
    IBAT_IP source;
};

/* An empty UDP datagram. Returns false if it was refused, perhaps by a firewall. */
bool probe_datagram(struct prober *prober, const struct answer *answer);

/* The first packet of a TCP connection, for where datagrams are blocked. */
void probe_connect(struct prober *prober, const struct answer *answer);

void probe_finish(struct prober *prober);

#endif
