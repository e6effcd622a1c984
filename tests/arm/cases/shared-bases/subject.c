// Trap: in Thumb-1 neighbouring fields share a base, whose reach depends on each one's width, and a packed field
// faults if it is accessed whole.
#include <stdio.h>
volatile struct { char room[125], a, b; short c; char gap[29], d; int e, far[31]; signed char f; long long g; } s;
struct __attribute__((packed)) { char a; int b; short c; long long d; } p[2] = {{1, 2, 3, 4}, {5, 6, -7, 8}};
volatile int one = 1;
__attribute__((noinline)) void fill(int n) {
  s.room[31] = n, s.room[32] = n + 1, s.a = 3, s.b = 4, s.c = -5, s.d = 6, s.e = 7, s.far[30] = 8, s.f = -9, s.g = -10;
  p[n].b += 0x01020304, p[n].d *= p[n].c, p[0] = p[n];
}
int main(void) {
  fill(one);
  printf("%d %d %d %d %d ", s.room[31], s.room[32], s.a, s.b, s.c);
  printf("%d %d %d %d %lld\n", s.d, s.e, s.far[30], s.f, s.g);
  printf("%d %x %d %lld\n", p[0].a, p[0].b, p[0].c, p[0].d);
}
