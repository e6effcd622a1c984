// Without an operating system, `write` is some other file's, and so is a `send` with other parameters.
// build: M4 -O1
// check: --deny panic
int write(int, const void *, unsigned);
void send(char);
int puts(const char *);
void bad_puts(void) { puts("a"); }
void bad_write(void) { write(1, "a", 1); }
void bad_send(void) { send(1); }
