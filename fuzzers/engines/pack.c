/* Writes programs of either form into a folder as bytes, for a seed corpus.  usage: pack DIR
 * FILE... */
#include <stdio.h>
#include <string.h>

#include "program/bytes.h"
#include "program/file.h"

int
main(int argc, char **argv)
{
	static Program program;
	static uint8_t bytes[PROGRAM_MAX_BYTES];
	static char error[FILE_ERROR_SIZE], path[FILE_ERROR_SIZE];

	for (int i = 2; i < argc; i++)
	{
		const char *slash = strrchr(argv[i], '/');
		size_t size;
		FILE *out;

		if (!program_load(&program, argv[i], error))
		{
			fprintf(stderr, "%s\n", error);
			return 2;
		}
		size = bytes_encode(&program, bytes, sizeof bytes);
		snprintf(path, sizeof path, "%s/%d-%s.bin", argv[1], i, slash ? slash + 1 : argv[i]);
		out = fopen(path, "wb");
		if (!out || (fwrite(bytes, 1, size, out) != size) + (fclose(out) != 0))
		{
			perror(path);
			return 2;
		}
	}
	return argc > 2 ? 0 : 2;
}
