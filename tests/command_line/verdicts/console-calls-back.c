// Standard I/O calls the program's own write, also when only main's callees are kept, and the functions of its streams.
// build: M4 -O1 -g
// check: --deny panic --whole-program
#include <assert.h>
#include <stdio.h>
#include <string.h>
int _write(int file, const char *text, int size) { assert(file == 1); return size; }
void bad_print(int x) { printf("%d", x); }
int ok_length(const char *text) { return strlen(text); }
