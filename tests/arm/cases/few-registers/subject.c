// Trap: in Thumb-1 a far slot, a high register and lr are all reached through a low register, when none may be free;
// and whatever comes between a comparison and its reader must leave the flags alone.
#include <stdarg.h>
#include <stdio.h>
#define NOINLINE __attribute__((noinline))
#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)
#define TAKE(i) unsigned w##i = W[i];
#define MIX(i) sum = sum * 31 + w##i;
volatile unsigned W[12] = {3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41};
void *volatile escaped;

NOINLINE unsigned far_slots(unsigned a, unsigned b, unsigned c, unsigned d, unsigned e, signed char f) {
  volatile struct { char room[1500]; unsigned word; short half; signed char byte; unsigned more[300]; } s;
  EACH(TAKE)
#define STEP(i) s.more[25 * i] = w##i += a; a ^= b + s.word; s.word = b += c; s.half = c -= d; s.byte = d ^= e;
  s.word = f;
  for (int turn = 0; turn < 3; turn++) { EACH(STEP) }
  unsigned sum = s.word + s.half + s.byte + s.more[275] + a + b + c + d + e;
  EACH(MIX)
  return sum;
}

NOINLINE unsigned high_registers(unsigned a, unsigned b, ...) {
  va_list rest;
  va_start(rest, b);
  char bytes[2000];
  escaped = bytes;
  EACH(TAKE)
  register unsigned first __asm__("r8") = 0x12345678, second __asm__("r12") = w3, third __asm__("r10");
  __asm__ volatile("add %1, %2\n mov %0, %1\n mov r9, %0" : "=r"(third), "+r"(first) : "r"(second)
                   : "r0", "r1", "r2", "r3", "r4", "r5", "r9");
  unsigned sum = first + third;
  sum += a + b + va_arg(rest, int);
  EACH(MIX)
  return sum;
}

NOINLINE _Complex double all_results(int count, ...) {
  va_list rest;
  va_start(rest, count);
  _Alignas(64) char aligned[3], dynamic[count];
  escaped = aligned, escaped = dynamic;
  return va_arg(rest, double) + (unsigned long)aligned % 64;
}

NOINLINE unsigned long long carries(unsigned long long a, long long b, int c) {
  EACH(TAKE)
  unsigned long long sum = a + 0x1ff00000f00 + c;
  sum -= b < -200 ? (long long)w0 << 20 : 0xff000000ffull;
  sum += (a > sum) + (w1 == w2 - 2) + (w3 != 11) - (w4 < w5) + (w6 > 300 && c < -3 ? w7 : w8 + 1);
  EACH(MIX)
  return sum + (a >> (c & 63)) + __builtin_clzll(sum | 1) + __builtin_ctz(w9 << 9);
}

int main(void) {
  register unsigned kept __asm__("r9") = 77;
  __asm__ volatile("" : "+r"(kept));
  printf("%x\n", far_slots(W[0], W[1], W[2], W[3], W[4], -W[5]));
  printf("%x\n", high_registers(W[6], W[7], W[8]));
  printf("%d\n", (int)__real__ all_results(W[2], 12.0));
  for (int c = -40; c < 40; c += 39) printf("%llx\n", carries(0xfffffff0fffffff0 + W[11] * c, c * 10 * (int)W[0], c));
}
