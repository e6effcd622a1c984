// A variable-length array must not reach the slots just above an odd number of stack arguments.
#include <stdio.h>

__attribute__((noinline)) void fill(int *words, int count, int a, int b, int first) {
  for (int i = 0; i < count; i++) words[i] = first + a + b;
}

__attribute__((noinline)) int neighbour_after(int count) {
  volatile int neighbour = 7;
  int words[count];
  fill(words, count, count, 2 * count, count + 1);
  return neighbour + words[count - 1];
}

int main(void) {
  for (volatile int count = 1; count <= 4; count++) printf("%d\n", neighbour_after(count));
}
