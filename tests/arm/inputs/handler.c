// An exception handler on a bare ARMv7-A. `handler_start.s` raises the exception and checks the registers.
extern volatile unsigned seen_return_address;
void litter(void);

__attribute__((interrupt("SWI"))) void on_call(void) {
  seen_return_address = (unsigned)__builtin_return_address(0);
  litter();
}

volatile float level = -1;

__attribute__((interrupt("UNDEF"))) void on_undefined(void) { level = level < 0 ? level / 3 : 1; }
