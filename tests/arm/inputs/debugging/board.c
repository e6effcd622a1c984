// What `shown.rs` calls.

volatile unsigned next = 6;

unsigned input(void) { return next++; }

void note(const void *object, unsigned other) {}

void fault(unsigned code) { __builtin_trap(); }

void arm_hardfault_isr(void) {
  for (;;)
    next = 0; // handler
}
