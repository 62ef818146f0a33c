/* Order statistics for the benchmarks. */
#ifndef CLI_STATISTICS_H
#define CLI_STATISTICS_H

#include <stdlib.h>

static inline int
compare_doubles(const void *a, const void *b)
{
	return (*(const double *) a > *(const double *) b) -
		   (*(const double *) a < *(const double *) b);
}

/* Sorts the values, of which there must be one at least. */
static inline double
median(double *values, size_t count)
{
	qsort(values, count, sizeof *values, compare_doubles);
	return values[count / 2];
}

/* The median, and the range that holds the middle half. */
typedef struct Spread
{
	double median, low, high;
} Spread;

static inline Spread
spread_of(double *values, size_t count)
{
	double middle = median(values, count);

	return (Spread){middle, values[count / 4], values[count - 1 - count / 4]};
}

#endif
