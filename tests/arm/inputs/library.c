/* A shared library. `program.c` replaces some of its symbols. */
#include <stdio.h>

int counter = 5;
int replaced_data = 1;
__thread int per_thread = 30;
static __thread int own_per_thread[3];
extern __thread int from_program;
__attribute__((tls_model("initial-exec"))) __thread long long fast_per_thread = 7;
int *const pointers[] = {&counter, &replaced_data};
extern int missing(void) __attribute__((weak));

__attribute__((noinline)) int replaced(void) { return 1; }
__attribute__((noinline, visibility("hidden"))) int hidden(void) { return 2; }
__attribute__((noinline, visibility("protected"))) int protected(void) { return 3; }
int (*functions[])(void) = {replaced, hidden, protected};

static int slow(void) { return 4; }
static void *choose(void) { return slow; }
int chosen(void) __attribute__((ifunc("choose")));

__attribute__((constructor)) static void start(void) { counter++; }
__attribute__((destructor)) static void finish(void) { puts("library ends"); }

void report(int index) {
  own_per_thread[index] += 2;
  printf("%d %d %d %d %d\n", counter, *pointers[1], functions[0](), hidden() + protected(), missing ? missing() : -1);
  printf("%d %d %d %lld\n", per_thread++, own_per_thread[1], from_program, ++fast_per_thread);
}
