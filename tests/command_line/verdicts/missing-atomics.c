// A Cortex-M0 updates an atomic through a function that only the program can supply.
// build: --target=thumbv6m-none-eabi -O0
// build: --target=thumbv6m-none-eabi -Os
// build: --target=riscv64-unknown-elf -march=rv64imc -O1 -w
// check: --deny panic
_Atomic int count;
void bad_add(void) { count += 1; }
_Atomic struct { long long parts[3]; } wide;
void bad_store(void) { wide = wide; }
volatile int plain;
int ok_load(void) { return plain; }
