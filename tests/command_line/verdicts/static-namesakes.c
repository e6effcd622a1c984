// A static function is no system call, whatever its name.
// build: -O0
// build: -O2 -g
// check: --deny block,alloc
volatile int port;
static int read(void) { return port; }
static void wait(int ticks) { while (ticks--) port = 0; }
int ok_sample(void) { wait(3); return read(); }
