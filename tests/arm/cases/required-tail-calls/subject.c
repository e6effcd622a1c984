// Trap: a required tail call reuses the stack arguments that it is still reading, and must not grow the stack.
#include <stdio.h>
#define NOINLINE __attribute__((noinline))
typedef long long Step(int, int, long long, int, double, int, int, int);
Step ping, pong;
Step *volatile next = ping;
NOINLINE long long ping(int n, int a, long long b, int c, double d, int e, int f, int g) {
  if (n == 0) return a + 3 * b + 5 * c + 7 * (int)d + 11 * e + 13 * f + 17 * g;
  __attribute__((musttail)) return pong(n - 1, g, c, a, e, f, (int)d, (int)b + 1);
}
NOINLINE long long pong(int n, int a, long long b, int c, double d, int e, int f, int g) {
  __attribute__((musttail)) return next(n, c, b, e, d, a, g, f);
}
int main(void) { printf("%d\n", (int)ping(300001, 1, 2, 3, 4, 5, 6, 7)); }
