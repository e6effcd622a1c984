// On picolibc, the program supplies stdout itself.
// build: M4 -O1 -g
// check: --deny panic
#include <assert.h>
#include <stdio.h>
static int put(char letter, FILE *file) { assert(letter); return letter; }
static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdout = &console;
void bad_greet(void) { puts("hello"); }
int ok_format(char *to, int x) { return snprintf(to, 8, "%d", x); }
