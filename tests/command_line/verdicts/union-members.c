// What is an array of numbers in one member of a union holds a callback in the other.
// build: -O0
// build: -O2
// check: --deny panic
static void idle(void) {}
static union {
  struct { int kind; short args[6]; void (*done)(void); } call;
  struct { int kind; char body[20]; } raw;
} message;
void ok_receive(const void *body, unsigned size) {
  message.call.done = idle;
  __builtin_memcpy(message.raw.body, body, size);
}
void bad_finish(void) { message.call.done(); }
