// Trap: once a frame grows at run time, its slots lie at negative offsets from the frame pointer, and those have other limits.
#define GROW *(volatile char *)__builtin_alloca(bias) = 0
#include "../frame-5k-offsets/subject.c"
