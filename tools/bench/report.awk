# Turns facts into a Markdown table. A fact that was measured several times counts by its median.
# Also writes the file named by `rows`: work, ratio, "at most" or "at least", and target.

{ sub(/\r$/, ""); values[$1, ++counts[$1]] = $2 + 0 }

function fact(name,    n, i, j, sorted) {
    n = counts[name]
    for (i = 1; i <= n; i++) {
        for (j = i; j > 1 && sorted[j - 1] > values[name, i]; j--)
            sorted[j] = sorted[j - 1]
        sorted[j] = values[name, i]
    }
    return sorted[int((n + 1) / 2)]
}

function has(name) { return counts[name ".seconds"] > 0 }

function figure(value) { return sprintf(value >= 99.5 ? "%.0f" : value >= 9.95 ? "%.1f" : "%.2f", value) }

function time(seconds) {
    if (seconds < 1e-6) return figure(seconds * 1e9) " ns"
    if (seconds < 1e-3) return figure(seconds * 1e6) " us"
    return seconds < 1 ? figure(seconds * 1e3) " ms" : figure(seconds) " s"
}

function timing(name) {
    return time(fact(name ".seconds")) (counts[name ".tail"] ? " (" time(fact(name ".tail")) ")" : "")
}

function calls(name) { return sprintf("%.0f (%.0f)", fact(name ".calls"), fact(name ".ioctls")) }

function row(work, ours, beside, ratio, bound, target, counted,    met) {
    met = bound == "at most" ? ratio <= target : ratio >= target
    printf "| %s | %s | %s | %s | %s | %s |\n", work, ours, beside, figure(ratio),
        target ? bound " " target (met ? "" : ": **missed**") : "", counted
    if (target)
        printf "%s\t%s\t%s\t%s\n", work, figure(ratio), bound, target > rows
}

function slower(work, name, beside, other, target, counted) {
    if (has(name) && has(other))
        row(work, timing(name), beside ": " timing(other),
            fact(name ".seconds") / fact(other ".seconds"), "at most", target, counted)
}

function warm(work, name) {
    slower(work, name, "bare table", name ".bare", 3, calls(name) " each age limit")
}

function faster(work, name, beside, seconds, target, counted) {
    if (has(name) && seconds)
        row(work, timing(name), beside, seconds / fact(name ".seconds"), "at least", target, counted)
}

function warm_rows(    roce) {
    warm("one peer, one thread", "one")
    warm("one peer, two threads", "two")
    warm("one RoCE peer", "one_roce")
    warm("10,000 IPv4 peers", "v4")
    warm("10,000 IPv6 peers", "v6")
    warm("10,000 paths", "paths")
    roce = (fact("roce.peers") == 10000 ? "10,000" : fact("roce.peers")) " RoCE peers"
    warm(roce ", tracked", "roce")
    warm(roce ", by IP Helper", "untracked")
    faster("one peer, beside netlink", "one", "route and neighbour: " timing("netlink"),
           fact("netlink.seconds"), 500, "")
    faster("one peer, beside 2008", "one", "2008 sequence: " timing("legacy_warm"),
           fact("legacy_warm.seconds"), 10000, "2008: " calls("legacy_warm") " a lookup")
}

function batch_rows(    legacy) {
    if (!has("large"))
        return
    legacy = 10000 * fact("legacy_cold.seconds")
    faster("a batch of 10,000 cold peers", "large", "2008 sequence: " time(legacy), legacy, 50,
           calls("large") "; 2008: " calls("legacy_cold") " a peer")
    slower("batch of 10,000: time", "large", "1,000 peers", "small", 12, "1,000 peers: " calls("small"))
    row("batch of 10,000: peak heap", figure(fact("large.peak_heap") / 2^20) " MiB",
        "1,000 peers: " figure(fact("small.peak_heap") / 2^20) " MiB",
        fact("large.peak_heap") / fact("small.peak_heap"), "at most", 12, "")
    row("batch of 10,000: last answer, with 1% silent",
        time(fact("silent.last_answer")) "; ends at " timing("silent"),
        "none silent: " time(fact("large.last_answer")),
        fact("silent.last_answer") / fact("large.last_answer"), "at most", 0, calls("silent"))
}

function other_rows() {
    slower("a new process's first lookup", "first", "2008 sequence", "legacy_first", 3,
           calls("first") "; " fact("first.asked") " packets")
    slower("1,000 paths for 8 processes", "sa", "one at a time", "native_sa", 2,
           calls("sa") " a process; " fact("sa.sa_queries") " SA queries")
    slower("a hook: 100 senders of 100,000", "hooks_many", "of 100", "hooks_few", 3,
           fact("hooks_many.allocations") " allocations")
    slower("a hook: all 100,000 sending", "hooks_all", "100", "hooks_few", 0,
           fact("hooks_all.allocations") " allocations")
}

function notes() {
    print ""
    if (has("large")) {
        printf "- The driver holds %.0f bytes for an endpoint and its address (limit 256).\n",
            fact("large.endpoint_bytes")
        printf "- The fabric process took %s of CPU during the batch of 10,000.\n",
            time(fact("large.cpu_us") / 1e6)
    }
    if (has("v4"))
        printf "- A process holds %.0f bytes for a cached peer (limit 256).\n", fact("v4.heap") / 10000
    if (has("one"))
        printf "- With one peer it holds %.0f KiB of heap and writable sections (limit 256).\n",
            (fact("one.heap") + fact("one.static")) / 1024
}

END {
    printf "" > rows
    print "| Work | IBAT: mean (99.9%) | Beside | Ratio | Target | System calls (ioctls) |"
    print "|---|---|---|---|---|---|"
    warm_rows()
    batch_rows()
    other_rows()
    notes()
}
