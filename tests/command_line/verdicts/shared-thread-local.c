// After `dlopen`, a thread gets the variable from the heap when it first uses it.
// build: -O0 -fPIC
// build: -O2 -fPIC
// check: --deny alloc
_Thread_local float history[4096];
float plain[4096];
float bad_read(int at) { return history[at & 4095]; }
float ok_read(int at) { return plain[at & 4095]; }
