/* Each path_ function takes its worst path, by some means that a reader of machine code could miss. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#define APART __attribute__((noinline))
#define HOLD(bytes) do { volatile char held[bytes]; held[zero] = 1; } while (0)
volatile int zero, three = 3, out;

APART void deep(void) { HOLD(400); }
APART static void shallow(void) { HOLD(8); }

void path_switch(void) {
  switch (three) {
  case 0: out = 9; break;
  case 1: out ^= 5; break;
  case 2: shallow(); out++; break;
  case 3: deep(); out--; break;
  case 4: out = -out; break;
  case 5: out *= 7; break;
  case 6: out |= 64; break;
  default: __builtin_unreachable();
  }
}

void path_goto(void) {
  static const void *const steps[] = {&&first, &&second, &&second, &&last};
  shallow();
  goto *steps[three];
first:
  out++;
  goto *steps[zero + 1];
second:
  return;
last:
  deep();
  goto *steps[zero];
}

APART static int total(int count, ...) {
  va_list list;
  volatile int sum = 0;
  va_start(list, count);
  while (count--) sum += va_arg(list, int);
  va_end(list);
  return sum;
}
void path_variadic(void) { out = total(three, 1, 2, 3) + 1; }

void path_large(void) { HOLD(20000); }

APART void touch(volatile char *bytes) { *bytes = 1; deep(); }
void path_aligned(void) { _Alignas(32) volatile char bytes[40]; touch(bytes); }

/* The large frame is gone by the time of the call. */
APART void leaves(void) { { HOLD(300); } deep(); }
void path_tail(void) { leaves(); out++; }

static const struct __attribute__((packed)) { char tag; void (*run)(void); } packed[] = {{1, shallow}, {2, deep}};
void path_packed(void) { packed[three - 2].run(); out++; }

static jmp_buf back;
APART static void escapes(void) { deep(); longjmp(back, 1); }
void path_longjmp(void) { if (setjmp(back)) leaves(); else escapes(); }

volatile double real = -123456789012.5, divisor = 3;
volatile long long wide = -0x123456789abcll;
char text[64];
void path_helpers(void) {
  wide = wide / (three * 0x1234567ll);
  real = real / divisor * real + wide;
  out = out % three + (real < divisor);
  memmove(text + 1, text + 2, three + 40);
}
