// Firmware without exceptions defines the library's throwing functions, and they are inlined.
// build: -O2 -fno-exceptions
// build: -O2 -fno-exceptions -gline-tables-only
// check: --deny panic
// check: --deny panic --whole-program
#include <array>
volatile int halted;
void std::__throw_out_of_range_fmt(const char *, ...) { for (;;) halted = 1; }
void std::__throw_length_error(const char *) { for (;;) halted = 2; }
extern "C" int bad_at(std::array<int, 4> &all, unsigned i) { return all.at(i); }
extern "C" void bad_length(unsigned i) { if (i > 4) std::__throw_length_error(""); }
