// Operands that may be a register or memory, and assembly that takes the registers which a frame would like.
#include <stdio.h>

volatile int five = 5;
struct pair { short a, b; };

__attribute__((noinline)) int either(int x) {
  __asm__ volatile("add %0, %0, #1" : "+rm"(x));
  __asm__ volatile("add %0, %0, #2" : "+g"(x));
  __asm__ volatile("" : "+m,r"(x) : : "memory");
  __asm__ volatile("" : "+r,m"(x) : : "memory");
  return x;
}

__attribute__((noinline)) int others(int x) {
  long long wide = x * 0x100000001ll;
  struct pair both = {x, 2 * x};
  __asm__ volatile("" : "+rm"(wide));
  __asm__ volatile("" : "+rm"(both));
  return (wide >> 32) + both.b;
}

__attribute__((noinline)) int crowded(int count) {
  volatile int dynamic[count];
  _Alignas(32) volatile int aligned = 7;
  dynamic[count - 1] = 3;
  __asm__ volatile("mov r10, #0" : : : "r10");
#ifdef __thumb__
  __asm__ volatile("mov r11, #0" : : : "r11");
#endif
  return dynamic[count - 1] + aligned;
}

int main(void) { printf("%d %d %d\n", either(five), others(five), crowded(five)); }
