// Trap: a function that calls nothing still needs lr saved if a far branch is `bl`, and a table's entries must grow.
#include <stdio.h>
volatile unsigned a = 1, b = 2;
#define TWICE(x) x x
#define WORK(n) a = a * 0x01234567 + b + n; b ^= a >> 3;
#define LONG(n) TWICE(TWICE(TWICE(TWICE(WORK(n)))))
#define CASE(n) case n: LONG(n) if (a & 1) continue; break;
__attribute__((noinline)) unsigned leaf(unsigned turns) {
  if (turns == 0) return 5;
  while (turns--) {
    switch (turns % 16) {
      CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(7) CASE(8) CASE(9) CASE(10) CASE(11)
      case 12: continue;
    }
    b++;
  }
  return a;
}
int main(void) { printf("%x", leaf(0)), printf(" %x\n", leaf(40 * a)); }
