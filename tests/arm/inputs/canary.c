// Overruns an array by one word. That must reach the canary, and neither the pointer nor the small array.
#include <stdio.h>
#include <stdlib.h>

struct job { void (*done)(void); int a, b, c, d, e; };
unsigned __stack_chk_guard = 0x5a17c3e9;
volatile int overrun = 4;

void __stack_chk_fail(void) { puts("caught"); exit(0); }
static void intended(void) { puts("intended"); }
__attribute__((weak)) void set_up(struct job *job, char *tag) { job->done = intended; tag[0] = 't'; }
__attribute__((weak)) void fill(char *bytes, int count) { while (count--) *(volatile char *)bytes++ = 'x'; }

__attribute__((noinline)) void handle(void) {
  struct job job;
  char name[16], tag[4];
  set_up(&job, tag);
  for (int round = 0; round < 3; round++) fill(name, sizeof name + overrun);
  job.done();
  printf("%c\n", tag[0]);
}

int main(void) { handle(); return 1; }
