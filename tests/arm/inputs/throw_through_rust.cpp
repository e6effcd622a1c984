// Throws through the frames of `firmware.rs`.
#include <cstdio>

extern "C" void run(int one);
extern "C" void may_throw(int value) { throw value; }

int main() {
  try {
    run(1);
  } catch (int value) {
    std::printf("caught %d\n", value);
  }
}
