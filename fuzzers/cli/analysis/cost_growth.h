/* Tells quadratic work from a constant factor, by running a costly program at larger sizes. */
#ifndef CLI_ANALYSIS_COST_GROWTH_H
#define CLI_ANALYSIS_COST_GROWTH_H

#include "cli/analysis/cost_count.h"

/*
 * Doubles the program, which gave `counts`, for as long as that figure's ratio clearly rises.
 * Returns the largest, which only the work bound can judge; or NULL if the ratio is low or does not
 * rise.
 */
GBytes *cost_grow(Counter *counter, const Input *input, Figure figure, Counts counts);

#endif
