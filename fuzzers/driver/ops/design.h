/* Measures what a patch may choose for itself: its chunk and entry sizes, and whether it caches. */
#ifndef DRIVER_OPS_DESIGN_H
#define DRIVER_OPS_DESIGN_H

#include "driver/finding.h"
#include "oracle/oracle.h"

/*
 * The target's choices, or NULL if none of them could lead to such a finding.  The first call
 * measures them in backends of its own, with the listeners as they are, and leaves the finding and
 * the statistics alone.
 */
const OracleDesign *design_that_may_explain(Kind kind);

#endif
