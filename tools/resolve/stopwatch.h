#ifndef RESOLVE_STOPWATCH_H
#define RESOLVE_STOPWATCH_H

#include <iba/ibat.h>

/* Seconds since some fixed moment. */
static inline double stopwatch(void)
{
    LARGE_INTEGER counter, frequency;

    QueryPerformanceCounter(&counter);
    QueryPerformanceFrequency(&frequency);
    return (double)counter.QuadPart / (double)frequency.QuadPart;
}

/* The time since then, and never 0, so that it can be divided by. */
static inline double stopwatch_since(double start)
{
    double seconds = stopwatch() - start;

    return seconds > 1e-7 ? seconds : 1e-7;
}

#endif
