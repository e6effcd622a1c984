// A Cortex-M0 updates an atomic through a function that only the program can supply.
// build: --target=thumbv6m-none-eabi -O0
// build: --target=thumbv6m-none-eabi -Os
// check: --deny panic
_Atomic int count;
void bad_add(void) { count += 1; }
int ok_load(void) { return count; }
