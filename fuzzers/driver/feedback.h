/*
 * Tells the engines about state.  The slow bugs need a situation, such as an entry changing hands
 * before a reset, that runs the same edges as any other.
 */
#ifndef DRIVER_FEEDBACK_H
#define DRIVER_FEEDBACK_H

#include "driver/backend.h"
#include "driver/events.h"

/* States that edge coverage cannot see, as extra counters for the engines. */
#define FEEDBACK_SIZE 8192
extern uint8_t driver_feedback[FEEDBACK_SIZE];

/* Fills them in. */
extern const Listener feedback_listener;

/* The target's edge counters; the size is 0 in a build without them. */
uint8_t *driver_edges(size_t *size);

/* Zeroes both sorts of counter. */
void driver_clear_coverage(void);

typedef enum Signal
{
	SIGNAL_OP,
	SIGNAL_CACHE,
	SIGNAL_ERROR,
	SIGNAL_NEARNESS,
	SIGNAL_READING,
	SIGNAL_PATCH,
	SIGNAL_COMPARISON
} Signal;

/* Each new pair of numbers is news to the engines. */
void feedback_note(Signal signal, uint64_t a, uint64_t b);

/* Has these called around each operation.  `situation` says which, and on what sort of bitmap. */
void feedback_around_ops(void (*first)(void), void (*then)(uint64_t situation));

/* A check says how near a run came to a bound, in steps.  Each new step is news to the engines. */
#define NEARNESS_STEPS 16
void feedback_nearness(unsigned bound, uint64_t step);

/* The same for a share of the bound, which also raises `*worst`. */
void feedback_share(unsigned bound, double share, double *worst);

#endif
