/* Prints the GIDs and the P_Key with which to reach an IPv4 peer. Builds as C or as C++. */
#include <iba/ibat.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static struct sockaddr_in source, peer; /* a source of 0.0.0.0 lets the route choose */
    IN6_ADDR source_gid, peer_gid;
    USHORT pkey;
    HRESULT status;
    char text[IBAT_MAX_SENTENCE];

    source.sin_family = peer.sin_family = AF_INET;
    if (argc != 2 || inet_pton(AF_INET, argv[1], &peer.sin_addr) != 1) {
        fprintf(stderr, "usage: example_resolve IPV4-ADDRESS\n");
        return 2;
    }
    status = IbatResolve((SOCKADDR *)&source, (SOCKADDR *)&peer, &source_gid, &peer_gid, &pkey);
    if (FAILED(status)) {
        fprintf(stderr, "%s\n", IbatDescribe(status, NULL, text, sizeof(text)));
        return 1;
    }
    printf("from  %s\n", inet_ntop(AF_INET6, &source_gid, text, sizeof(text)));
    printf("to    %s\n", inet_ntop(AF_INET6, &peer_gid, text, sizeof(text)));
    printf("P_Key 0x%04x\n", ntohs(pkey));
    return 0;
}
