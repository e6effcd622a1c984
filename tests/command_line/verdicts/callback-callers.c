// Routines that are given different callbacks, and drivers that keep theirs beside a buffer.
// build: M4 -O0 -g
// build: M4 -Os -g
// check: --deny panic,recurse --whole-program
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline))
volatile int seen;
struct visitor { int depth; void (*visit)(int); };
APART void visit_one(struct visitor *visitor, int x) { visitor->visit(x), seen++; }
APART void each(int count, void (*visit)(int)) {
  struct visitor visitor = {0, visit};
  for (int i = 0; i < count; i++) visit_one(&visitor, i);
}
static void note(int x) { seen = x; }
static void row(int x) { each(x, note); }
static void fail(int x) { abort(); }
static void again(int x) { each(x, again); }
void ok_nested(int count) { each(count, row); }
void bad_failing(int count) { each(count, fail); }
void bad_recursive(int count) { each(count, again); }

struct operations { void (*done)(int); };
static const struct operations noting = {note};
static struct port { int length; char buffer[32]; const struct operations *operations; } port = {.operations = &noting};
APART void put(struct port *port, char byte) { port->buffer[port->length++] = byte + 1; }
APART void append(struct port *port, const char *text, int length) { memcpy(port->buffer + port->length, text, length); }
void ok_port(const char *text, int length) { put(&port, *text), append(&port, text, length), port.operations->done(1); }

struct timer { void (*fire)(int); };
APART void *checked(size_t size) { void *block = malloc(size); seen = !block; return block; }
APART struct timer *new_timer(void (*fire)(int)) { struct timer *timer = checked(sizeof *timer); timer->fire = fire; return timer; }
static struct timer *quiet, *noisy;
void ok_make_timers(void) { quiet = new_timer(note), noisy = new_timer(fail); }
void ok_quiet(void) { quiet->fire(1); }
void bad_noisy(void) { noisy->fire(1); }

static struct { void (*trace)(int), (*fatal)(int); int level; } options;
APART void set_option(int which, ...) {
  va_list list;
  va_start(list, which);
  switch (which) {
    case 0: options.trace = va_arg(list, void (*)(int)); break;
    case 1: options.fatal = va_arg(list, void (*)(int)); break;
    case 2: options.level = va_arg(list, int); break;
  }
  va_end(list);
}
void ok_configure(void) { set_option(0, note), set_option(1, fail), set_option(2, 7); }
void ok_trace(void) { options.trace(options.level); }
void bad_fatal(void) { options.fatal(1); }

#define FOUR(F, n) F(n##0) F(n##1) F(n##2) F(n##3)
#define MANY(F) FOUR(F, 1) FOUR(F, 2) FOUR(F, 3) FOUR(F, 4) FOUR(F, 5) FOUR(F, 6) FOUR(F, 7) FOUR(F, 8) FOUR(F, 9)
#define DEFINE(n) static void command##n(int x) { seen = x + n; }
#define NAME(n) command##n,
MANY(DEFINE)
void (*commands[])(int) = {MANY(NAME)}, (*risky[])(int) = {MANY(NAME) fail};
APART void dispatch(void (**table)(int), int index) { table[index](index), seen++; }
void ok_commands(int index) { dispatch(commands, index); }
void bad_commands(int index) { dispatch(risky, index); }
