// A fault in an inlined function, with variables of every kind around it.

#include <stdbool.h>

enum mode { IDLE = -1, BUSY = 7 };

struct sample {
  short low, high;
  unsigned ready : 1, channel : 5;
  union { float volts; unsigned char bytes[4]; };
  enum mode mode;
  const char *name;
};

struct sample latest = {-2, 300, 1, 19, {1.5f}, BUSY, "probe"};
int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
volatile int input = 6;
const void *volatile noted;

void never_called(int unused) { input = unused * input + 1; }

__attribute__((noinline)) void note(const void *object) { noted = object; }

static inline __attribute__((always_inline)) void require(int value, int limit) {
  if (value > limit)
    __builtin_trap(); // fault
}

__attribute__((noinline)) int measure(struct sample *sample, int gain, long long offset) {
  static int calls = 10;
  int history[3] = {gain, 2, 3};
  bool is_loud = gain > 3;
  double scaled = gain * 0.25;
  note(history);
  note(&calls);
  for (int round = 0; round < input; round++) {
    int level = sample->high + round * gain;
    note(sample); // loop
    require(level, 310); // check
    input += is_loud + scaled > offset + level;
  }
  return ++calls;
}

void arm_hardfault_isr(void) {
  for (;;)
    input = 0; // handler
}

int main(void) {
  int gain = input;
  note(grid);
  return measure(&latest, gain, input * 1000000000LL) + gain; // call
}
