# Draws report.awk's rows as SVG: a bar for each ratio, and a tick at its target.

BEGIN { FS = "\t"; LEFT = 250; WIDTH = 420; LINE = 22; y = 8 }

{ n = ++count[$3]; work[$3, n] = $1; ratio[$3, n] = $2; target[$3, n] = $4 }

function text(x, style, words) { body = body sprintf("<text x='%d' y='%d' %s>%s</text>\n", x, y, style, words) }

function box(x, top, width, height, colour) {
    body = body sprintf("<rect x='%d' y='%d' width='%d' height='%d' fill='%s'/>\n", x, top, width, height, colour)
}

function length_of(bound, value) {
    value = bound == "at most" ? value / 13 : log(value) / log(1e7)
    return WIDTH * (value > 1 ? 1 : value < 0 ? 0 : value)
}

function panel(bound, title,    i, bar, tick, met) {
    if (!count[bound])
        return
    y += LINE
    text(12, "font-weight='bold'", title)
    for (i = 1; i <= count[bound]; i++) {
        y += LINE
        bar = length_of(bound, ratio[bound, i])
        tick = length_of(bound, target[bound, i])
        met = bound == "at most" ? bar <= tick : bar >= tick
        text(LEFT - 8, "text-anchor='end'", work[bound, i])
        box(LEFT, y - 12, bar, 15, met ? "#2a7ab0" : "#d0642c")
        box(LEFT + tick - 1, y - 15, 2, 21, "#222")
        text(LEFT + (bar > tick ? bar : tick) + 8, "", ratio[bound, i] "x")
    }
    y += LINE / 2
}

END {
    panel("at most", "Cost beside the yardstick: shorter is better, and the tick is the target")
    panel("at least", "Speed beside the yardstick, on a log scale: longer is better")
    printf "<svg xmlns='http://www.w3.org/2000/svg' width='760' height='%d' font-family='sans-serif' font-size='13'>\n", y + 8
    printf "<rect width='100%%' height='100%%' fill='white'/>\n%s</svg>\n", body
}
