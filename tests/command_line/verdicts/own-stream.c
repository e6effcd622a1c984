// On picolibc, the program supplies stdout itself.
// build: M4 -O1 -g
// check: --deny panic
#include <assert.h>
#include <stdio.h>
static int put(char letter, FILE *file) { assert(letter); return letter; }
static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdout = &console;
void bad_greet(void) { puts("hello"); }
int bad_format(char *to, double x) { return snprintf(to, 8, "%f", x); }
int ok_same(const char *a, const char *b) { return __builtin_strcmp(a, b); }
