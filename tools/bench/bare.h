/* The least that a lookup could cost: hash, compare, copy out. It checks nothing, never expires and
 * is not safe against a writer. */
#ifndef BENCH_BARE_H
#define BENCH_BARE_H

#include "bench/bench.h"

void bare_fill(const IBAT_PEER *peers, const IBAT_RESULT *results, uint32_t count);

__typeof__(IbatResolve) bare_resolve_v4, bare_resolve_v6;
__typeof__(IbatQueryPath) bare_query_path; /* IPv4 */

#endif
