/* Calls each of ROOTS on a painted stack, and prints its name and how far down the paint is gone. */
#include <stdio.h>

enum { WORDS = 8192, PAINT = 0x5a7ac3d1 };

#define ROOT(name) \
  { \
    void name(int); \
    volatile unsigned *top; \
    __asm__ volatile("mov %0, sp" : "=r"(top)); \
    for (int i = 1; i <= WORDS; i++) top[-i] = PAINT; \
    name(1); \
    int used = WORDS; \
    while (used && top[-used] == PAINT) used--; \
    printf("used " #name " %d\n", 4 * used); \
  }

int main(void) {
  ROOTS
  return 0;
}
