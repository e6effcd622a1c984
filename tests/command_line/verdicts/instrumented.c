// The code generator adds the calls of the hook.
// build: -O1 -finstrument-functions-after-inlining
// check: --deny alloc
#include <stdlib.h>
void *volatile last;
__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *f, void *at) { last = malloc(8); }
__attribute__((no_instrument_function)) void __cyg_profile_func_exit(void *f, void *at) {}
int bad_traced(int x) { return x; }
