// A root that is left only as inlined code.
// build: -O2 -g
// check: --deny panic
#include <stdlib.h>
static int bad_pick(int i) { if (i > 3) abort(); return i; }
static int ok_scale(volatile int *p) { return *p * 3; }
int run(int *p) { return bad_pick(ok_scale(p)); }
