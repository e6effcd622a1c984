// Unoptimised code keeps its test of a parameter that is declared never to be null.
// build: -O0
// check: --deny panic
#include <assert.h>
__attribute__((nonnull)) int bad_first(const int *all) { assert(all); return *all; }
