// Flash starts at address 0.
// build: M4 -Os -fno-delete-null-pointer-checks
// check: --deny panic --whole-program
#include <string.h>
volatile int pick;
static void calm(void) { pick = 1; }
struct vectors { void *stack; void (*reset)(void); };
static const struct vectors own = {0, calm};
__attribute__((noinline)) void boot(const struct vectors *vectors) { vectors->reset(); }
void bad_boot(void) { boot(&own), boot(0); }
static void (*copied[16])(void) = {calm, calm};
void bad_copy(void) { memcpy(copied, 0, sizeof copied), copied[pick](); }
