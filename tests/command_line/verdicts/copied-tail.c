// The copy starts at an array, and goes on over the caller's callback.
// build: -O0
// build: -O2
// check: --deny panic
#include <stddef.h>
struct Options { size_t size; char name[16]; void (*on_error)(void); };
static void ignore(void) {}
static struct Options current = {sizeof current, "", ignore};
void ok_configure(const struct Options *new) {
  __builtin_memcpy(current.name, new->name, new->size - offsetof(struct Options, name));
}
void bad_report(void) { current.on_error(); }
