/* Tells quadratic work from a constant factor, by running a costly program at larger sizes. */
#ifndef CLI_ANALYSIS_COST_GROWTH_H
#define CLI_ANALYSIS_COST_GROWTH_H

#include "cli/analysis/cost.h"

/*
 * Doubles the program for as long as its ratio clearly rises.  Returns the largest, or NULL if the
 * ratio is low or does not rise.  Sets `*failed` to whether the counting build gave a finding on
 * it.
 */
GBytes *cost_grow(const Target *patched, const Extreme *slowest, bool *failed);

#endif
