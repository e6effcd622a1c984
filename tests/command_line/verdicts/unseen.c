// Calls that only an attribute or the linker's --wrap shows, and a promise that programs do not keep.
// build: -O1
// check: --deny panic
#include <stdlib.h>
__attribute__((pure)) int element(int index);
void pause(int ticks);
__attribute__((noinline)) void tick(volatile int *p) { ++*p; }
void __wrap_tick(volatile int *p) { abort(); }
int bad_pure(int index) { return element(index); }
void bad_namesake(void) { pause(1); }
void bad_wrapped(int *p) { tick(p); }
void bad_debug_trap(void) { __builtin_debugtrap(); }
void ok_pause(void) { __builtin_ia32_pause(); __asm__ volatile("mfence" ::: "memory"); }
