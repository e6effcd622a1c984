/* Loops whose counters and addresses strength reduction rewrites. Each runs for several lengths, zero among them. */
#include <stdint.h>
#include <stdio.h>

#define LOOP __attribute__((noinline)) unsigned

struct item { uint8_t tag; int16_t small; uint32_t word; double real; };
static uint8_t bytes[4096];
static int16_t halves[2048];
static uint32_t words[64][24];
static struct item items[64];
static void *links[64];

LOOP column(int n, int j) { unsigned s = 0; for (int i = 0; i < n; i++) s = s * 3 + words[i][j] * words[j][i % 24]; return s; }
LOOP backwards(int n, int j) { unsigned s = 0; for (int i = n; i--;) s = s * 5 + halves[3 * i + j] + bytes[200 - 2 * i]; return s; }
LOOP neighbours(int n, int j) { for (int i = 1; i <= n; i++) bytes[i + j] += bytes[i + j - 1] ^ bytes[i + 300 - j]; return bytes[n + j]; }
LOOP sometimes(int n, int j) { unsigned s = 0; for (int i = 0; i < n; i++) if (items[i].tag & j) s += items[i].word, items[i].small++; return s; }
LOOP leaves_early(int n, int j) { int i = 0; while (i < n && items[i].tag % 8 != j) i++; return i; }
LOOP far_apart(int n, int j) { unsigned s = 0; for (int i = 0; i < n / 4; i++) s = s * 7 + bytes[i * 300 + j] + halves[i * 150]; return s; }
LOOP wraps(int n, int j) { unsigned s = 0; for (unsigned i = -3u * j; i != 3u * n; i += 3) s = s * 3 + bytes[i + 100]; return s; }
LOOP narrow(int n, int j) { unsigned s = 0; for (uint8_t i = 250 + j; i != n; i++) s = s * 3 + halves[i]; return s; }
LOOP reals(int n, int j) { double s = j; for (int i = 0; i < n; i++) s += items[i].real; return s; }
LOOP two_counters(int n, int j) { unsigned s = 0; for (int i = 0, k = 900; i < n; i++, k -= 7) s = s * 3 + bytes[k - j] * halves[i + j]; return s; }

static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

LOOP clamps(int n, int j) {
  unsigned s = 0;
  for (int i = 0; i < n; i++) s = s * 3 + clamp(halves[i] >> 2 * j, -128, 127) + clamp(halves[i + 9] >> 2 * j, 0, 255) + clamp(halves[i + 5] >> 2 * j, -127, 127);
  return s;
}

LOOP stores_itself(int n, int j) {
  for (int i = 0; i < n; i++) links[i + j] = &links[i + j];
  unsigned s = 0;
  for (int i = 0; i < n; i++) s += (void **)links[i + j] - links;
  return s;
}

static unsigned (*volatile const loops[])(int, int) = {
  column, backwards, neighbours, sometimes, leaves_early, far_apart, wraps, narrow, reals, two_counters, clamps,
  stores_itself,
};

int main(void) {
  uint32_t seed = 1;
  for (int i = 0; i < 4096; i++) {
    seed = seed * 1103515245 + 12345;
    bytes[i] = seed >> 16, halves[i / 2] = seed >> 9, words[i % 64][i / 64 % 24] = seed;
    items[i % 64] = (struct item){seed >> 20, seed >> 22, seed, seed >> 24};
  }
  for (unsigned which = 0; which < sizeof loops / sizeof *loops; which++) {
    unsigned sum = 0;
    for (int n = 0; n < 50; n += 1 + n / 2)
      for (int j = 0; j < 5; j++) sum = sum * 31 + loops[which](n, j);
    printf("%u %u\n", which, sum);
  }
}
