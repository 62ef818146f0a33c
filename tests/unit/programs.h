/* What the tests of programs share. */
#ifndef TESTS_PROGRAMS_H
#define TESTS_PROGRAMS_H

#include <string.h>

#include "program/text.h"
#include "tests/unit/unit.h"

static inline void
parse(Program *program, const char *text)
{
	TextError error;

	if (!text_parse(program, text, strlen(text), &error))
		fail_msg("line %zu of \"%s\": %s", error.line, text, error.message);
}

static inline void
assert_program_is(const Program *program, const char *text)
{
	static Program expected;
	char wanted[OP_TEXT_SIZE], got[OP_TEXT_SIZE];

	parse(&expected, text);
	for (size_t i = 0; i < program->nops && i < expected.nops; i++)
		assert_string_equal(text_format_op(&program->ops[i], got),
							text_format_op(&expected.ops[i], wanted));
	assert_true(program_equal(program, &expected));
}

static inline void
assert_legal(const Program *program)
{
	assert_in_range(program->nops, 0, PROGRAM_MAX_OPS);
	for (const Op *op = program->ops; op < program->ops + program->nops; op++)
	{
		Op blank;

		assert_in_range(op->code, 0, OP_COUNT - 1);
		blank = op_make(op->code);
		FOR_EACH_FIELD(field, op->code)
		{
			assert_in_range(op->f[*field], field_table[*field].min, field_table[*field].max);
			blank.f[*field] = op->f[*field];
		}
		assert_true(memcmp(blank.f, op->f, sizeof blank.f) == 0);
	}
}

#endif
