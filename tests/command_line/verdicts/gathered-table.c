// The linker puts these entries in a row, and the program steps from the first to the last.
// build: --target=thumbv7m-none-eabi -O0
// build: --target=thumbv7m-none-eabi -Os
// check: --deny panic
typedef int (*Step)(void);
#define STEP(function, place) __attribute__((used, section(".steps." place))) const Step step_##function = function
static int first(void) { return 0; }
static int fail(void) { __builtin_trap(); }
static int last(void) { return 0; }
STEP(first, "0");
STEP(fail, "1");
STEP(last, "2");
void bad_volatile(void) { for (volatile const Step *step = &step_first; step < &step_last; step++) (*step)(); }
void bad_plain(void) { for (const Step *step = &step_first; step < &step_last; step++) (*step)(); }
__attribute__((section(".own"))) static const Step table[32] = {first, last};
void ok_index(unsigned at) { table[at](); }
void ok_one(void) { (*(volatile const Step *)&step_first)(); }
