/*
 * Looks for stuck cache entries at the end of a program, from outside: idle memory must go when the
 * limit shrinks, and the cache must save as much as in a new backend.  That takes operations of its
 * own, so the probe is here and not among the checks, which only listen.
 */
#ifndef DRIVER_OPS_PROBE_H
#define DRIVER_OPS_PROBE_H

#include <stdbool.h>

#define CACHE_SAVING 32768 /* half of the smallest table that is worth caching */

/* Whether the target has kept anything that a probe could find. */
bool probe_wanted(void);

/* Learns what a new backend's cache saves.  It ends the current backend, and is needed once. */
void probe_calibrate(void);
bool probe_calibrated(void);

/* Runs the probe, which may raise a finding. */
void probe_cache(void);

/* Asked once for each program that wants a probe.  Only a search that samples them skips any. */
bool probe_is_due(void);

#endif
