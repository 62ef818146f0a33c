/* Builds an outcome from the driver's messages. */
#include "cli/run/outcome.h"

Outcome *
outcome_new(void)
{
	Outcome *outcome = g_new(Outcome, 1);

	*outcome = (Outcome){.finding = {.block = -1, .reader = -1},
						 .frames = g_ptr_array_new_with_free_func(g_free),
						 .figures = json_object(),
						 .turns = g_array_new(false, false, sizeof(Turn)),
						 .points = g_array_new(false, false, sizeof(PointRecord)),
						 .trace = g_string_new(NULL),
						 .script = g_string_new(NULL)};
	return outcome;
}

void
outcome_free(Outcome *outcome)
{
	g_free(outcome->tool_report);
	g_free(outcome->output);
	g_free(outcome->crash_stack);
	g_ptr_array_unref(outcome->frames);
	g_string_free(outcome->trace, TRUE);
	g_string_free(outcome->script, TRUE);
	g_array_unref(outcome->turns);
	g_array_unref(outcome->points);
	g_free(outcome->interleaving);
	g_free(outcome->edges);
	json_decref(outcome->figures);
	g_free(outcome);
}

bool
outcome_take_line(Outcome *outcome, const char *line)
{
	const char *value;
	Message message = message_receive(line, &outcome->finding, &outcome->stats, &value);

	outcome->found |= message == MESSAGE_FINDING;
	if (message == MESSAGE_RESTART)
	{
		g_string_truncate(outcome->trace, 0);
		g_string_truncate(outcome->script, 0);
	}
	else if (message == MESSAGE_TRACE)
		g_string_append_printf(outcome->trace, "%s\n", value);
	else if (message == MESSAGE_SCRIPT)
		g_string_append_printf(outcome->script, "%s\n", value);
	else if (message == MESSAGE_TURN)
	{
		Turn turn = turn_receive(value);

		if (turn.type == TURN_BEGIN || turn.type == TURN_END)
			g_array_set_size(outcome->turns, 0);
		if (turn.type != TURN_END)
			g_array_append_val(outcome->turns, turn);
	}
	else if (message == MESSAGE_POINTS)
	{
		static PointRecord records[MAX_RECORDED_POINTS];

		g_array_append_vals(g_array_set_size(outcome->points, 0), records,
							(guint) points_receive(value, records));
	}
	else if (message == MESSAGE_EDGES)
		outcome->edges = g_strdup(value);
	else if (message == MESSAGE_FIGURE)
	{
		g_autofree char *name = g_strndup(value, strcspn(value, " "));

		json_object_set_new(outcome->figures, name,
							json_integer(g_ascii_strtoll(value + strlen(name), NULL, 10)));
	}
	return message == MESSAGE_DONE;
}

void
outcome_set_finding(Outcome *outcome, Kind kind, const char *site, const char *expected,
					const char *actual)
{
	outcome->found = true;
	outcome->finding.kind = kind;
	g_strlcpy(outcome->finding.site, site, FINDING_TEXT);
	g_strlcpy(outcome->finding.expected, expected, FINDING_TEXT);
	g_strlcpy(outcome->finding.actual, actual, FINDING_TEXT);
}
