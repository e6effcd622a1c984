// What the C library does out of sight.
// build: -O2
// check: --deny panic,recurse
#include <stdlib.h>
static int compare(const void *first, const void *second) { return *(const char *)first - *(const char *)second; }
void bad_sort(char *text, size_t count) { qsort(text, count, 1, compare); }
char line[8];
void bad_format(size_t stated, int number) { __builtin___snprintf_chk(line, stated, 1, sizeof line, "%d", number); }
long ok_parse(const char *text) { return strtol(text, 0, 10); }
