// Trap: a half is computed as a single and must be rounded after each step, and a double must be rounded to it only once.
#include <stdio.h>
#define NOINLINE __attribute__((noinline))
volatile __fp16 stored[] = {0.1, 65504, 6e-8, -2.5};
volatile double exact = 1.00048828125001;
NOINLINE float sum(int count) {
  __fp16 total = 2048;
  while (count--) total += 1;
  return total;
}
int main(void) {
  stored[1] = stored[1] * 2;
  stored[0] = stored[0] * stored[3];
  __fp16 rounded = exact;
  printf("%d %d %d %d %d\n", (int)(stored[0] * 4096), stored[1] > 1e30f, stored[2] > 0, (int)sum(5), (int)(rounded * 1024));
}
