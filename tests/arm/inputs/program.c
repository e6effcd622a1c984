/* Uses the shared library made from `library.c`. */
#include <pthread.h>
#include <stdio.h>

extern int counter, (*functions[])(void);
extern __thread int per_thread;
void report(int index);
int chosen(void);

int replaced_data = 10;
__thread int from_program = 40;
int replaced(void) { return 20; }
int hidden(void) { return 100; }

static void *in_thread(void *unused) { return report(1), unused; }

int main(void) {
  counter++, per_thread += 100, from_program++;
  report(1), report(1);
  pthread_t thread;
  pthread_create(&thread, 0, in_thread, 0);
  pthread_join(thread, 0);
  printf("%d %d\n", functions[0] == replaced, chosen());
}
