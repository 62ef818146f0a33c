/* Tells quadratic work from a constant factor, by running a costly program at larger sizes. */
#ifndef CLI_ANALYSIS_COST_GROWTH_H
#define CLI_ANALYSIS_COST_GROWTH_H

#include "cli/analysis/cost.h"

/*
 * Doubles the program for as long as its ratio clearly rises.  Returns the largest, which only the
 * work bound can judge; or NULL if the ratio is low or does not rise.
 */
GBytes *cost_grow(Counter *counter, const Extreme *extreme);

#endif
