// Writes to a member without pointers leave the callbacks beside it alone. Writes to the callbacks do not.
// build: M4 -O2 -g
// build: M4 -Oz -g
// check: --deny panic --whole-program
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline))
typedef void action(void);
static void calm(void) {}
static void loud(void) { abort(); }
volatile int pick;

struct code { unsigned char kind, bits; unsigned short value; };
struct decoder { action *done; struct code *next; struct code codes[64]; action *steps[8]; int end; };

static APART void fill(struct code **table, int skip, int count) {
  struct code *next = *table;
  for (int i = 0; i < count; i++) next[i - skip].bits = pick, next[i - skip].value = pick;
  *table = next + 1;
}
void ok_cursor_in_a_table(void) {
  struct decoder *decoder = malloc(sizeof *decoder);
  decoder->done = calm, decoder->next = decoder->codes;
  while (pick) fill(&decoder->next, pick, pick);
  decoder->done();
}

static APART void set_step(struct decoder *decoder, int number, action *const *step) {
  memcpy(&decoder->steps[number - 63], step, sizeof *step);
}
void bad_biased_index(void) {
  struct decoder *decoder = malloc(sizeof *decoder);
  action *step = loud;
  decoder->done = calm, decoder->steps[0] = calm;
  set_step(decoder, pick, &step);
  decoder->steps[pick & 7]();
}

struct stream { unsigned char *out; action *release; unsigned long spare; };
static APART void emit(struct stream *stream) { stream->out[pick] = pick; }
void ok_last_scalar_as_a_buffer(void) {
  static struct stream stream;
  stream.release = calm, stream.out = (unsigned char *)&stream.spare;
  emit(&stream);
  if (pick) stream.release = 0;
  stream.release();
}

struct record { int kind, length; action *handler; };
static APART void receive(unsigned char *to, int count) { while (count--) *to++ = pick; }
void bad_from_a_scalar_to_the_end(void) {
  static struct record record;
  record.handler = calm;
  receive((unsigned char *)&record.length, pick);
  record.handler();
}
