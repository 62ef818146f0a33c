/*
 * A target may put work off, as with a buffer of adds or a lazy sort, and do it when the bitmap is
 * the right operand of a union or an intersect.  The left one is not to pay for that.
 */
#ifndef DRIVER_OPERAND_H
#define DRIVER_OPERAND_H

#include "driver/events.h"

/* Gives the operand what was allocated for it.  It must listen before the checks. */
extern const Listener operand_listener;

#endif
