/* Runs each generated function on many inputs, and prints a hash of all that it stored. */
#include <stdio.h>
#include <string.h>

enum { WORDS = 64, SLOT = 8 };
extern void (*const functions[])(const unsigned *in, unsigned *out);
static _Alignas(32) unsigned in[WORDS], out[WORDS];
static unsigned state;

static unsigned next(void) {
  state ^= state << 13, state ^= state >> 17;
  return state ^= state << 5;
}

static unsigned word(void) {
  static const unsigned edges[] = {0, 0, 0, 1, 2, 31, 32, 0x7f, 0x80, 0xff, 0x7fff, 0x8000, 0xffff, 0x3f800000, 0x3ff00000,
                                   0x4f000000, 0x41e00000, 0x7f800000, 0x7ff00000, 0x7fffffff, 0x80000000, -2, -1, -1, -1};
  return next() % 3 ? edges[next() % (sizeof edges / sizeof *edges)] : next() >> (next() % 2 ? 0 : next() % 32);
}

int main(void) {
  for (int f = 0; functions[f]; f++) {
    unsigned hash = 0;
    state = 1;
    memset(out, 0, sizeof out);
#ifdef EXHAUSTIVE
    for (unsigned round = 0; round < 65536; round++) {
      in[0] = round & 0xff, in[SLOT] = round >> 8;
      functions[f](in, out);
      for (int i = 0; i < WORDS; i += SLOT) hash = (hash ^ hash >> 15 ^ out[i]) * 0x9e3779b1;
    }
#else
    for (unsigned round = 0; round < 300; round++) {
      for (int i = 0; i < WORDS; i++) in[i] = word();
      functions[f](in, out);
      for (int i = 0; i < WORDS; i++) hash = (hash ^ hash >> 15 ^ out[i]) * 0x9e3779b1;
    }
#endif
    printf("f%d %08x\n", f, hash);
  }
  return 0;
}
