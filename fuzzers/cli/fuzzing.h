/* One stretch of fuzzing, with live progress; its crashes become findings. */
#ifndef CLI_FUZZING_H
#define CLI_FUZZING_H

#include "cli/findings.h"
#include "cli/fleet.h"

typedef struct Fuzzing
{
	FleetPlan plan;
	Findings *findings;
	double started; /* the clock that first_finding_seconds is read from */
	double seconds; /* how long to go on */
	bool keep_going;
	const char *keep_dir; /* gets the new inputs, as they come; may be NULL */

	/* The results. */
	double elapsed;
	guint64 programs, peak_resident_bytes;
	double stability;
	GPtrArray *corpus; /* Inputs */
	json_t *samples;
} Fuzzing;

void fuzzing_run(Fuzzing *fuzzing);

/* --engine, and --seed or a random one. */
Engine chosen_engine(void);
guint32 chosen_seed(void);

#endif
