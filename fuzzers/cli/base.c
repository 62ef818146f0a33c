/* Chooses the target that another is compared with. */
#include "cli/options.h"

Target *
base_target(const Target *patched)
{
	TargetSpec spec = options.target;
	char *with[] = {options.base ? options.base : "none", NULL}, *patches[] = {NULL, NULL};
	Target *base;

	if (options.base || !spec.patches || !spec.with)
		spec.with = with;
	spec.patches = patches;
	if (options.base_src)
	{
		spec.src = options.base_src;
		spec.major = 0;
	}
	/* A stub or an adapter is written for the patch, and need not fit without it. */
	spec.stubs = NULL;
	spec.adapter = NULL;
	if (spec.src && !options.base_src && !options.base && !options.target.with &&
		!options.target.patches)
		patches[0] = patch_undoing_uncommitted(spec.src);
	base = target_prepare(&spec);
	g_free(patches[0]);
	if (g_str_equal(base->arguments, patched->arguments))
		say("the base is the target itself, so any difference is noise; see --base and --base-src");
	return base;
}
