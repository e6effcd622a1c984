// The library calls each comparison only for the caller that gives it.
// build: M4 -O0 -g
// build: M4 -Os -g
// check: --deny panic --whole-program
#include <stdlib.h>
static int ascending(const void *a, const void *b) { return *(int *)a - *(int *)b; }
static int refusing(const void *a, const void *b) { abort(); }
void ok_sort(int *numbers, int count) { qsort(numbers, count, sizeof *numbers, ascending); }
void bad_sort(int *numbers, int count) { qsort(numbers, count, sizeof *numbers, refusing); }
void bad_sort_by_anything(int *numbers, int (*order)(const void *, const void *)) { qsort(numbers, 9, 4, order); }
void *bad_search(int *numbers) { return bsearch(numbers, numbers, 9, 4, refusing); }
