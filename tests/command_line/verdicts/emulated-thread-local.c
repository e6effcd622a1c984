// These systems give a thread its variables from the heap, also in a program that is no library.
// build: -O2 --target=armv7a-linux-androideabi21
// build: -O2 --target=arm64-apple-macos13 -fno-pic
// check: --deny alloc
_Thread_local float history[4096];
float plain[4096];
float bad_read(int at) { return history[at & 4095]; }
float ok_read(int at) { return plain[at & 4095]; }
