// Unwinds through every kind of frame and into every kind of handler.
#include <alloca.h>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>

#define NOINLINE __attribute__((noinline))
volatile int one = 1;
volatile double half = 0.5;
void *volatile escaped;

struct Guard {
  int id;
  NOINLINE ~Guard() { std::printf("~%d ", id); }
};
struct Base {
  virtual ~Base() {}
  int code = 7;
};
struct Other {
  virtual ~Other() {}
};
struct Derived : Other, Base {};

NOINLINE static void raise(int kind) {
  if (kind == 1) throw 42;
  if (kind == 2) throw Derived();
  if (kind == 3) throw std::runtime_error("text");
  if (kind == 4) throw 2.5;
}

// Each of these dirties callee-saved registers, which the unwinder must put back.
#define BUSY(call) \
  int a = one * 3, b = one * 5, c = one * 7, d = one * 9, e = one * 11, f = one * 13, g = one * 15, h = one * 17; \
  double x = half * 3, y = half * 5, z = half * 7; \
  call; \
  one = a * b + c * d + e * f + g * h + int(x * y * z);
NOINLINE static void registers(int kind) { BUSY(raise(kind)) }
NOINLINE static void large(int kind) { char bytes[70000]; escaped = bytes; BUSY(raise(kind)) }
NOINLINE static void dynamic(int kind) { escaped = alloca(one * 100); Guard guard{1}; BUSY(raise(kind)) }
NOINLINE static void aligned(int kind) { alignas(256) char bytes[9]; escaped = bytes; Guard guard{2}; BUSY(raise(kind)) }
NOINLINE static void with_rest(int kind, ...) {
  va_list rest;
  va_start(rest, kind);
  BUSY(raise(va_arg(rest, int)))
}
NOINLINE static void variadic(int kind) { with_rest(0, kind); }
struct Big { int words[9]; };
NOINLINE void split(int, Big big) { escaped = &big; raise(big.words[8]); one = 0; }
NOINLINE static void by_value(int kind) { split(0, Big{{0, 0, 0, 0, 0, 0, 0, 0, kind}}); }
NOINLINE static void early_exit(int kind) { if (kind > 100) return; BUSY(raise(kind)) }
NOINLINE static void rethrowing(int kind) {
  Guard outer{3};
  try {
    Guard inner{4};
    raise(kind);
  } catch (const Base &) {
    std::printf("again ");
    throw;
  }
}
NOINLINE static void specified(int kind) throw(int, Base) { Guard guard{5}; raise(kind); }
static int by_throwing(const void *kind, const void *) { raise(*(const int *)kind); return 0; }
NOINLINE static void foreign(int kind) { int pair[] = {kind, kind}; std::qsort(pair, 2, sizeof kind, by_throwing); }

NOINLINE static void attempt(const char *name, void (*function)(int)) {
  for (int kind = 1; kind <= 4; kind++) {
    int a = one + kind, b = one * 10 + kind, c = one * 20 + kind, d = one * 30, e = one * 40, f = one * 50;
    double x = half + kind, y = half * kind;
    std::printf("%s: ", name);
    try {
      function(kind);
    } catch (int number) {
      std::printf("int %d", number);
    } catch (const Base &base) {
      std::printf("base %d", base.code);
    } catch (const std::exception &error) {
      std::printf("exception %s", error.what());
    } catch (...) {
      std::printf("other");
    }
    std::printf(" %d %d %d %d %d %d %g %g\n", a, b, c, d, e, f, x, y);
  }
}

NOINLINE static void promises_not_to() noexcept { raise(one); }

int main() {
  std::set_unexpected([] { throw -1; });
#define ATTEMPT(function) attempt(#function, function)
  ATTEMPT(registers), ATTEMPT(large), ATTEMPT(dynamic), ATTEMPT(aligned), ATTEMPT(variadic), ATTEMPT(by_value);
  ATTEMPT(early_exit), ATTEMPT(rethrowing), ATTEMPT(specified);
#ifdef __linux__ // picolibc has no unwind tables.
  ATTEMPT(foreign);
#endif
  std::set_terminate([] { std::puts("terminated"), std::exit(0); });
  try {
    promises_not_to();
  } catch (...) {
    return 1;
  }
}
