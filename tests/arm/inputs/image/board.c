/* A Cortex-M without a library: a vector table, a painted main stack, and handlers that interrupt each other. */
enum { WORDS = 1024, PAINT = 0x5a7ac3d1 };
#define HOLD(bytes) volatile char held[bytes]; held[0] = 1; __asm__ volatile("" ::"r"(held))
#define REGISTER(address) (*(volatile unsigned *)(address))

unsigned main_stack[WORDS] __attribute__((aligned(8)));
volatile float level = 1;
void run(void), on_switch(void);

static void semihost(int request, const void *argument) {
  register int r0 __asm__("r0") = request;
  register const void *r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void paint(volatile unsigned *from, unsigned *to) { while (from < to) *from++ = PAINT; }

/* Prints the bytes in use, in hexadecimal. */
void report(const unsigned *from, const unsigned *top) {
  static char line[6] = "....\n";
  while (*from == PAINT) from++;
  for (int i = 0; i < 4; i++) line[i] = "0123456789abcdef"[4 * (top - from) >> (12 - 4 * i) & 15];
  semihost(4, line);
}

void finish(void) {
  report(main_stack, main_stack + WORDS);
  semihost(0x18, (void *)0x20026);
}

__attribute__((always_inline)) static inline void raise(int interrupt) {
  REGISTER(0xe000e200) = 1 << interrupt;
  __asm__ volatile("dsb; isb" ::: "memory");
}

void on_low(void) { HOLD(100); level *= 2; raise(1); held[1] = 1; }
/* Two vectors lead here, and the second interrupts the first. */
void on_shared(void) { HOLD(200); static int calls; if (!calls++) raise(2); held[1] = 1; }
void on_unused(void) { for (;;) {} }

#ifndef TASKS
__attribute__((noinline)) void run(void) { HOLD(300); level *= 2; raise(0); held[1] = 1; finish(); }
void on_switch(void) __attribute__((alias("on_unused")));
#endif

void reset(void) {
  paint(main_stack, main_stack + WORDS - 16);
  REGISTER(0xe000ed88) = 15 << 20;
  REGISTER(0xe000e400) = 0x204060;
  REGISTER(0xe000e100) = 7;
  run();
}

__attribute__((section(".vectors"), used)) void (*const vectors[])(void) = {
    (void (*)(void))(main_stack + WORDS), reset, on_unused, on_unused, [14] = on_switch,
    [16] = on_low, on_shared, on_shared, on_unused, on_unused};
