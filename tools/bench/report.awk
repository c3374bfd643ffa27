# Turns facts, sorted by value, into a Markdown table. A fact that has several counts by its median.
# Also writes the file named by `rows`: work, ratio, "at most" or "at least", and target.

{ sub(/\r$/, ""); values[$1, ++counts[$1]] = $2 + 0; sums[$1] += $2 }

function quantile(name, share,    rank) {
    rank = int(counts[name] * share + 0.999)
    return values[name, rank ? rank : 1]
}

function fact(name) { return quantile(name, 0.5) }

function has(name) { return counts[name ".seconds"] > 0 }

function figure(value) {
    return sprintf(value >= 99.5 ? "%.0f" : value >= 9.95 ? "%.1f" : value >= 0.1 ? "%.2f" : "%.2g", value)
}

function time(seconds) {
    if (seconds < 1e-6) return figure(seconds * 1e9) " ns"
    if (seconds < 1e-3) return figure(seconds * 1e6) " us"
    return seconds < 1 ? figure(seconds * 1e3) " ms" : figure(seconds) " s"
}

function timing(name,    tail) {
    if (counts[name ".tail"])
        tail = fact(name ".tail")
    else if (counts[name ".seconds"] >= 20)
        tail = quantile(name ".seconds", 0.99)
    return time(fact(name ".seconds")) (tail ? " (" time(tail) ")" : "")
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

# The ratio is that of the slowest process.
function warm(work, name, target) {
    if (has(name))
        row("warm: " work, timing(name), "bare table: " timing(name ".bare"),
            quantile(name ".ratio", 1), "at most", target, calls(name) " each age limit")
}

function faster(work, name, beside, seconds, target, counted) {
    if (has(name) && seconds)
        row(work, timing(name), beside, seconds / fact(name ".seconds"), "at least", target, counted)
}

function provider_rows(on, label) {
    slower("the same peer after 4 s" label, on ".pause", "2008", on ".legacy", 0.01, "")
    slower("a refusal" label, on ".refusal", "2008", on ".legacy", 0.05, calls(on ".refusal"))
    slower("a known peer, new to the process" label, on ".known", "2008", on ".legacy", 0,
           calls(on ".known") "; 2008: " calls(on ".legacy"))
    slower("a cold peer's path" label, on ".cold_path", "QUERY_PATH", on ".device_path", 3,
           calls(on ".cold_path"))
    slower("a process's first lookup" label, on ".first", "2008", on ".legacy_first", 1,
           calls(on ".first") "; " fact(on ".first.asked") " packets")
}

function job_rows() {
    slower("a cold RoCE peer in a large table*", "late", "in a small one", "early", 0, calls("late"))
    slower("a job start: 16 x 1,000 paths", "job.whole", "QUERY_PATH", "device_job.whole", 0,
           fact("job.sa_queries") " SA queries")
    slower("one call of that job", "job", "QUERY_PATH", "device_job", 0, calls("job"))
    slower("8 batches of the same 1,000 paths", "sa.whole", "libibumad", "native_sa", 2,
           calls("sa") " a process; " fact("sa.sa_queries") " SA queries")
}

function warm_rows(    roce) {
    warm("one peer", "one", 2)
    warm("one peer, two threads", "two", 2)
    warm("one peer, WinOFED 2", "winofed2", 2)
    warm("one peer, WinOFED 3.2", "winofed3", 2)
    warm("one peer, no driver", "wine.none", 2)
    warm("one peer, no driver*", "current.none", 2)
    warm("10,000 IPv4 peers", "v4", 2)
    warm("10,000 IPv6 peers", "v6", 2)
    warm("10,000 paths", "paths", 2)
    roce = (fact("roce.peers") == 10000 ? "10,000" : fact("roce.peers")) " untracked RoCE peers"
    warm(roce, "wine.untracked", 2.5)
    warm(roce "*", "current.untracked", 2.5)
    faster("warm, beside Linux", "one", "netlink: " timing("netlink"), fact("netlink.seconds"), 500, "")
}

function batch_rows(    legacy) {
    if (!has("large"))
        return
    legacy = 10000 * fact("legacy_cold.seconds")
    faster("a batch of 10,000 cold peers", "large", "2008: " time(legacy), legacy, 50,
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

function hook_rows() {
    slower("the receive hook, 100 senders", "hooks_few", "bare table", "hooks_few.bare", 0,
           figure(fact("hooks_few.locks")) " locks")
    slower("the receive hook, 100,000 senders", "hooks_all", "bare table", "hooks_all.bare", 2,
           figure(fact("hooks_all.locks")) " locks")
    slower("the same on two processors at once", "hooks_all.parallel", "on one", "hooks_all", 0, "")
}

# A process's time is counted in ticks of 10 ms, so only the mean of many says anything.
function upkeep(name, label) {
    printf "- Each of 64 processes that use 100 peers%s makes %s calls and uses %s of processor a second (target 200 us).\n",
        label, figure(fact(name ".calls")), time(sums[name ".processor"] / counts[name ".processor"])
}

function notes() {
    print ""
    if (has("large")) {
        printf "- The driver holds %.0f bytes for an endpoint and its address (limit 256).\n",
            fact("large.endpoint_bytes")
        printf "- The fabric process took %s of CPU during the batch of 10,000.\n",
            time(fact("large.cpu_us") / 1e6)
    }
    if (has("lock"))
        printf "- The core's longest stay at DISPATCH_LEVEL, of %d, took %s (aim 50 us).\n",
            fact("lock.spans"), timing("lock")
    if (counts["idle.calls"]) {
        printf "- A minute after its last lookup, a process makes %s calls a second.\n",
            fact("idle.calls")
        upkeep("wine.active", "")
        upkeep("current.active", "*")
        printf "- 100,000 asynchronous requests ran on at most %d threads at once.\n", fact("async.threads")
    }
    if (has("v4"))
        printf "- A process holds %.0f bytes for a cached peer.\n", fact("v4.heap") / 10000
    if (has("one"))
        printf "- With one peer it holds %.0f KiB of heap and writable sections (limit 256).\n",
            (fact("one.heap") + fact("one.static")) / 1024
}

END {
    printf "" > rows
    print "| Work | IBAT: median (99%) | Beside | Ratio | Target | System calls (ioctls) |"
    print "|---|---|---|---|---|---|"
    provider_rows("wine", "")
    provider_rows("current", "*")
    job_rows()
    warm_rows()
    batch_rows()
    hook_rows()
    notes()
}
