// Only a function with the library's signature is the library's, and a large atomic takes a lock.
// build: -O1 -D_FORTIFY_SOURCE=2
// check: --deny block,panic
#include <string.h>
void logf(const char *, ...), __sync_clocks(void);
int remove(int *list, int item);
struct Settings { long words[8]; };
_Atomic struct Settings shared;
char name[16];
void bad_log(void) { logf("tick"); }
void bad_clocks(void) { __sync_clocks(); }
int bad_remove(int *list) { return remove(list, 1); }
void bad_load(struct Settings *to) { *to = shared; }
void ok_rename(const char *to) { strcpy(name, to); }
