/* Calls ROOT on a painted stack, and prints how far down the paint is gone. */
#include <stdio.h>

enum { WORDS = 8192, PAINT = 0x5a7ac3d1 };
int ROOT(int);

int main(void) {
  volatile unsigned *top;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  for (int i = 1; i <= WORDS; i++) top[-i] = PAINT;
  int status = ROOT(1);
  int used = WORDS;
  while (used && top[-used] == PAINT) used--;
  printf("%d\n", 4 * used);
  return status;
}
