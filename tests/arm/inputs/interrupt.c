/* A supervisor call interrupts a computation. Its handler is the one that picolibc's vector table names. */
#include <stdint.h>
#include <stdio.h>

static volatile unsigned calls, misalignment;

__attribute__((noinline)) static void inspect(volatile long long *local) { misalignment |= (uintptr_t)local & 7; }

__attribute__((interrupt)) void arm_svc_isr(void) {
  volatile long long local = ++calls;
  void (*volatile look)(volatile long long *) = inspect;
  look(&local);
}

int main(void) {
  unsigned sum = 0;
  for (unsigned round = 1; round <= 100; round++) {
    __asm__ volatile("sub sp, #4; svc 0; add sp, #4" ::: "memory");
    sum += round * calls;
  }
  printf("%u %u\n", sum, misalignment);
}
