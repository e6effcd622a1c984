// What C++ adjusts on the way to a member.
// build: -O0
// build: M4 -Os -fno-exceptions
// check: --deny panic --whole-program
#include <stdarg.h>
extern "C" [[noreturn]] void abort();
using Action = void();
volatile int pick;
static void calm() { pick = 1; }
static void loud() { abort(); }

struct First { virtual void nothing() {} };
struct Second { virtual void post(int count, ...) = 0; };
static Action *kept = calm;
struct Both : First, Second {
  [[gnu::noinline]] void post(int count, ...) override { va_list list; va_start(list, count); kept = va_arg(list, Action *); va_end(list); }
};
static Both both;
Second *volatile second = &both;
extern "C" void bad_variadic_thunk() { second->post(1, loud); kept(); }

struct Operations { Action *run; };
static const Operations calm_operations{calm}, loud_operations{loud};
struct Binding { const Operations *operations; long a, b, c; };
struct Base { long id; Binding binding{&loud_operations}; };
struct Derived : virtual Base { long own = 0; };
static Binding current{&calm_operations};
[[gnu::noinline]] void adopt(Derived &derived) { current = derived.binding; }
extern "C" void bad_virtual_base() { Derived derived; adopt(derived); current.operations->run(); }
