// A helper stands in for one operation of one size.
// build: --target=thumbv6m-none-eabi -O0
// build: --target=thumbv6m-none-eabi -Os
// check: --deny panic
unsigned add(volatile unsigned *place, unsigned amount, int order) __asm__("__atomic_fetch_add_4");
unsigned add(volatile unsigned *place, unsigned amount, int order) { return (*place += amount) - amount; }
_Atomic int count;
_Atomic short narrow;
void ok_add(void) { count += 1; }
void bad_subtract(void) { count -= 2; }
void bad_add_narrow(void) { narrow += 1; }
