/* softport.sys: the lab's miniport, and an example of how one uses ipoib-hooks.
 *
 * miniport.c and datapath.c hold what a real miniport has too. channel.c, main.c and work.c stand
 * in for NDIS and the hardware: one thread turns the fabric's messages into calls, at
 * PASSIVE_LEVEL. winofed.c is no part of the example. */
#ifndef SOFTPORT_H
#define SOFTPORT_H

#include <ntifs.h>

#include <iba/ipoib_hooks.h>

#include "protocol.h"

#define POOL_TAG 0x74666f53 /* "Soft" */

struct port {
    IPOIB_PORT *hooks;
    UINT64 guid;
    ULONG adapters;
    KSPIN_LOCK lock;
    KIRQL irql_before_lock;
    HANDLE ibat; /* holds ibat.sys loaded */
    void *ibat_image;
};

struct adapter {
    IPOIB_ADAPTER *hooks; /* NULL while halted */
    struct port *port;
    UINT16 number;
    UINT8 mac[IBAT_MAC_LEN];

    /* What the fabric last said. */
    struct open_message settings;
    struct port_message state;
    struct link_message link;
    IBAT_ADDRESS *addresses;
    UINT32 pkey_count, address_count;
    NTSTATUS winofed_error;
};

/* work.c. The mutex guards the adapters, and keeps their PASSIVE_LEVEL calls apart. */
void softport_lock(void);
void softport_unlock(void);
NTSTATUS thread_start(KSTART_ROUTINE *routine, HANDLE *thread);
void thread_join(HANDLE thread);
/* A work item with a timer. It runs under the mutex, and returns the delay until its next run, in
 * milliseconds, or 0 for none. */
NTSTATUS work_start(UINT32 (*routine)(void));
void work_stop(void);
void IBAT_CALL work_queue(void *context);

/* miniport.c */
extern struct adapter adapters[SOFTPORT_ADAPTERS];
UINT32 miniport_work(void);
IBAT_STATUS miniport_initialize(struct adapter *adapter, const struct open_message *settings);
void miniport_halt(struct adapter *adapter);
IBAT_STATUS miniport_port_changed(struct adapter *adapter, const struct port_message *state,
                                  UINT32 pkey_count);
IBAT_STATUS miniport_manager_changed(struct adapter *adapter);
IBAT_STATUS miniport_link_changed(struct adapter *adapter, const struct link_message *link);

/* datapath.c. What cannot be translated is dropped, as on any link. */
void datapath_send(struct adapter *adapter, const UINT8 *frame, size_t length);
void datapath_receive(struct adapter *adapter, const struct packet_header *source,
                      const UINT8 *packet, size_t length);
void IBAT_CALL datapath_send_for_hooks(void *context, const IPOIB_ENDPOINT *to, UINT16 ethertype,
                                       const void *packet, size_t length);
void IBAT_CALL datapath_send_mad(void *context, const void *mad);

/* winofed.c */
void winofed_start(DRIVER_OBJECT *softport);
BOOLEAN winofed_set_devices(UINT32 versions);     /* FALSE if another driver has a name */
void winofed_take(const struct message *message); /* MAD, RESOLVE or ALARM */
void winofed_cut_off(const struct adapter *adapter);

/* channel.c */
NTSTATUS channel_open(void);
void channel_close(void);
/* Waits for the next message, which lasts until the next call. NULL: the fabric has gone. */
const struct message *channel_read(void);
/* For the thread that reads: what it queues goes out before it next waits. */
void channel_queue(enum message_kind kind, UINT16 adapter, const void *head, size_t head_size,
                   const void *tail, size_t tail_size);
/* For any other thread, at PASSIVE_LEVEL, with a body of up to 512 bytes. */
void channel_send(enum message_kind kind, UINT16 adapter, const void *head, size_t head_size,
                  const void *tail, size_t tail_size);

#endif
