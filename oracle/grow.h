/* Growing arrays. */
#ifndef ORACLE_GROW_H
#define ORACLE_GROW_H

#include <stdio.h>
#include <stdlib.h>

/* Our own lack of memory is never a finding. */
_Noreturn static inline void *
out_of_memory(void)
{
	fputs("tbmfuzz: out of memory\n", stderr);
	_Exit(2);
}

/* Returns an array with room for `count` elements. */
static inline void *
grow_array(void *array, size_t *capacity, size_t count, size_t element_size)
{
	if (array && count <= *capacity)
		return array;
	*capacity = count + *capacity / 2 + 16;
	array = realloc(array, *capacity * element_size);
	return array ? array : out_of_memory();
}

#define GROW(array, capacity, count)                                                               \
	((array) = grow_array(array, &(capacity), count, sizeof *(array)))

#endif
