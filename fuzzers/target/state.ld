/* Gathers the static data of PostgreSQL's objects, so that shim/statics.c can restore it. */
SECTIONS
{
	.tbmfuzz_state : ALIGN(64)
	{
		tbmfuzz_state_start = .;
		*.pg.o(.data .data.*)
		. = ALIGN(64);
		tbmfuzz_state_zeroed = .;
		*.pg.o(.bss .bss.* COMMON)
		. = ALIGN(64);
		tbmfuzz_state_end = .;
	}
}
INSERT BEFORE .data;
