/* sa_bench SOURCE-GUID FIRST-GUID COUNT: asks the SA for so many paths, one at a time, as a native
 * client would. Runs natively, on the lab's simulated subnet. */
#include <endian.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <iba/ibat_types.h>

#include "native.h"

enum {
    MAD_SIZE = 256,
    GSI_QP = 1,
    PATIENCE_MS = 5000,
    /* Destination GID, source GID, reversible, path count and P_Key. */
    COMPONENTS = 1 << 2 | 1 << 3 | 1 << 11 | 1 << 12 | 1 << 13
};

struct message {
    ib_user_mad_t header;
    char room[MAD_SIZE];
};

static IBAT_GID gid_of(uint64_t guid)
{
    return (IBAT_GID){.unicast = {htobe64(0xfe80000000000000U), htobe64(guid)}};
}

static void write_query(uint64_t source, uint64_t destination, struct umad_sa_packet *mad)
{
    IBAT_PATH_RECORD path = {.DestinationGid = gid_of(destination),
                             .SourceGid = gid_of(source),
                             .ReversibleAndCount = 0x81,
                             .PKey = 0xffff};

    *mad = (struct umad_sa_packet){.mad_hdr = {.base_version = UMAD_BASE_VERSION,
                                               .mgmt_class = UMAD_CLASS_SUBN_ADM,
                                               .class_version = UMAD_SA_CLASS_VERSION,
                                               .method = UMAD_METHOD_GET,
                                               .tid = htobe64((uint32_t)destination),
                                               .attr_id = htobe16(UMAD_SA_ATTR_PATH_REC)},
                                   .comp_mask = htobe64(COMPONENTS)};
    memcpy(mad->data, &path, sizeof(path));
}

int main(int argc, char **argv)
{
    static struct message message;
    uint64_t source, first, count;
    umad_port_t own;
    int port, agent;
    double start;

    if (argc != 4)
        give_up("reading the arguments");
    source = strtoull(argv[1], NULL, 16);
    first = strtoull(argv[2], NULL, 16);
    count = strtoull(argv[3], NULL, 10);
    port = umad_init() || umad_get_port(NULL, 0, &own) ? -1 : umad_open_port(NULL, 0);
    agent =
        port < 0 ? -1 : umad_register(port, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
    if (agent < 0)
        give_up("attaching to the subnet");
    start = now();
    for (uint64_t i = 0; i < count; i++) {
        struct umad_sa_packet *mad = umad_get_mad(&message);
        int length = MAD_SIZE;

        umad_set_addr(&message, (int)own.sm_lid, GSI_QP, 0, (int)UMAD_QKEY);
        write_query(source, first + i, mad);
        if (umad_send(port, agent, &message, MAD_SIZE, 0, 0) < 0 ||
            umad_recv(port, &message, &length, PATIENCE_MS) < 0 || mad->mad_hdr.status)
            give_up("a path query");
    }
    printf("native_sa.seconds %g\n", now() - start);
    return EXIT_SUCCESS;
}
