// One file checks what the other does not, and the linker may take either copy.
// build: -O0
// parts: 2
// check: --deny panic
// check: --deny panic --whole-program
#if PART == 1
#define NDEBUG
#endif
#include <cassert>
inline int half(int x) { assert(x % 2 == 0); return x / 2; }
inline int which() { return PART; }
inline int twice(int x) { return PART == 1 ? 2 * x : x + x; }
#if PART == 1
extern "C" void abort();
extern "C" int bad_half(int x) { return half(x); }
extern "C" void bad_branch() { if (which() != 1) abort(); }
extern "C" int ok_twice(int x) { return twice(x); }
#else
int other(int x) { return half(x) + which() + twice(x); }
#endif
