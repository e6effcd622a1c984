// Every kind of frame, and variables that move about. A debugger takes `run` one instruction at a time.

#include <stdarg.h>

#define APART __attribute__((noinline))

volatile unsigned seed = 12345, sink;
void finish(unsigned result);

APART static unsigned mix(unsigned a, unsigned b) { return (a ^ b) * 2654435761u + seed; }

static inline unsigned twist(unsigned word, unsigned turn) {
  unsigned mixed = mix(word, turn);
  return mixed + (word >> 3);
}

APART static unsigned wrapped(unsigned key, unsigned depth) {
  if (__builtin_expect(depth == 0, 1))
    return key + 1;
  unsigned inner = wrapped(key * 5, depth - 1);
  sink = inner;
  return mix(inner, key) + depth;
}

APART unsigned variadic(unsigned count, ...) {
  va_list list;
  unsigned total = 17;
  va_start(list, count);
  while (count--)
    total = total * 31 + va_arg(list, unsigned);
  va_end(list);
  return total;
}

APART void fill(volatile unsigned *words, unsigned first) { words[0] = first; }

APART unsigned dynamic(unsigned length, unsigned salt) {
  unsigned words[length];
  fill(words, salt);
  return words[0] + length;
}

APART unsigned realigned(unsigned length, unsigned salt) {
  _Alignas(64) unsigned block[4];
  unsigned *more = __builtin_alloca(4 * length);
  fill(block, salt);
  fill(more, salt + 1);
  return block[0] ^ more[0];
}

APART unsigned large(unsigned salt) {
  unsigned words[1300];
  fill(words + 1299, salt);
  return words[1299] + salt;
}

APART unsigned crowded(unsigned a, unsigned b, unsigned c, unsigned d, unsigned e, unsigned f) {
  unsigned g = mix(a, f), h = mix(b, g), i = mix(c, h), j = mix(d, i), k = mix(e, j), l = mix(f, k);
#pragma nounroll
  for (unsigned turn = 0; turn < seed % 2 + 1; turn++) {
    unsigned old = a;
    a = twist(b, turn) + g;
    b = c ^ h;
    c = d + i;
    d = old - j;
  }
  return a + b * c + d * e + f * g + h * i + j * k + l;
}

unsigned (*volatile unknown)(unsigned, unsigned) = mix;
volatile float level;

APART void floats(float low, float high) {
  float less = low - 1, more = high + 1;
  unknown(1, 2);
  level = less;
  level = more;
}

APART unsigned long long wide(unsigned long long big, float scale) {
  float half = scale * 0.5f, twice = scale * 2;
  floats(twice, half);
  unsigned long long more = big + mix(big, 3);
  level = half;
  level = twice;
  return more;
}

APART static unsigned ignoring(unsigned ignored, unsigned used) { return mix(used, 9) + 1; }
APART unsigned ignoring_too(unsigned ignored, unsigned used) { return ignoring(used * 3, used) + 1; }

APART unsigned choose(unsigned which, unsigned value) {
  unsigned result = value;
  switch (which % 6) {
  case 0: result = mix(value, 11); break;
  case 1: result = mix(value + 3, 11); break;
  case 2: result = value << 4; break;
  case 3: sink = value; break;
  case 4: result = value > 99 ? value - 9 : value + 9; break;
  }
  if (result & 1)
    result += which;
  else
    result ^= 0x55;
  return result;
}

// These have enough in common to be outlined.
#define ALIKE(name, own)                                  \
  APART unsigned name(unsigned x, unsigned y) {           \
    unsigned first = mix(x * 77 + 1000, y ^ 0x3300) + own; \
    unsigned second = (first >> 5) * 91 + (y << 9) - 300; \
    sink = second ^ own;                                  \
    fill(&sink, first + second * 3 + 900);                \
    return first * y + (second ^ 0xff00) + (x >> 7);      \
  }
ALIKE(one, 1)
ALIKE(two, 2)
ALIKE(three, 3)
ALIKE(four, 4)

static void assign(unsigned *target, unsigned value) { *target = value; }

static int classify(unsigned word) {
  int kind = 1;
  if (word > 5)
    kind = 2;
  return kind;
}

// Rewriting removes the assignments here, which must not leave the earlier values in sight.
APART unsigned rewritten(unsigned word) {
  unsigned flag = 1, count = 0, idle, filled = 3;
  if (word > 5)
    flag = 2;
  sink = word;
  while (count < 3)
    count++;
  sink = count;
  for (idle = 0; idle < word % 2 + 2; idle++)
    flag = 4;
  sink = word;
  assign(&filled, word + 1);
  sink = filled;
  int kind = classify(seed);
  if (kind == 2)
    sink = 7;
  return seed;
}

APART __attribute__((noreturn)) static void stop(unsigned code) {
  unsigned last = mix(code, 5);
  sink = mix(last, 6);
  finish(last + code);
  __builtin_unreachable();
}

APART void run(void) {
  unsigned state = wrapped(seed, 2);
  state += variadic(3, state, 2u, 3u);
  state += dynamic(state % 4 + 1, state);
  state += realigned(state % 4 + 1, state);
  state += large(state);
  state += crowded(state, state + 1, state * 3, seed, state >> 2, ~state);
  state += wide(state * 0x100000001ull, seed);
  state += rewritten(state);
  state += ignoring_too(seed * 7, state);
  for (unsigned which = 0; which < seed % 10 + 1; which++)
    state = choose(which, state);
  state = four(three(two(one(state, seed), state), state), state);
  stop(state);
}

APART void finish(unsigned result) { sink = result; }

int main(void) { run(); }
