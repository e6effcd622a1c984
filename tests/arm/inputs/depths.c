/* Functions whose stack depth is to be bounded. Each takes its worst path when it is given 1. */
#include <alloca.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
#define USE(words) volatile int room[words]; for (int i = 0; i < words; i++) room[i] = one
volatile int sink;

NOINLINE static int shallow(int one) { USE(10); return room[1] - 1; }
NOINLINE static int deep(int one) { USE(300); return room[1] - 1; }
NOINLINE static int forwards(int one) { sink = shallow(one); return deep(one + sink); }
static int (*const table[])(int) = {shallow, forwards};
NOINLINE static int dispatches(int one) { USE(20); return table[one & 1](one) + room[2] - 1; }
int exact(int one) { USE(5); return dispatches(one) + shallow(one) + room[0] - 1; }

NOINLINE static int descends(int levels) { int one = 1; USE(12); return (levels > 1 ? descends(levels - 1) : deep(1)) * room[1]; }
int recursive(int one) { return descends(6 + one) * one; }

int dynamic(int one) { return *(volatile char *)memset(alloca(200 * one), 0, 200); }

int aligned(int one) { _Alignas(128) USE(3); return room[1] - 1; }

extern int elsewhere(int);
int (*volatile hook)(int) = deep;
int outside(int one) { return elsewhere(one) * one; }
int unresolved(int one) { return hook(one) * one; }

volatile long long wide = 0x123456789abcdef;
volatile double real = 1e15 / 3;
volatile float single = 1e10f / 3;
volatile __fp16 half;
char from[300], to[300];
#define HELPER(name, statement) int helper_##name(int one) { statement; return 0; }
HELPER(divide_wide, wide = wide / (one + 0x123456789ll) + (unsigned long long)wide % (one + 99))
HELPER(arithmetic, real = (real + one) * real / (real - single))
HELPER(compare, sink = (real < one) + (single == one))
HELPER(convert, wide = (long long)real + (unsigned long long)single; real = wide; single = real)
HELPER(power, real = __builtin_powi(real, -3 * one); single = __builtin_powif(single, -3 * one))
HELPER(half, half = real; half = single; single = half)
HELPER(copy, memcpy(to + one, from + 2, 200 * one); memmove(to + 4 * one, to + 1, 100 * one); memset(to, one, 99 * one))
