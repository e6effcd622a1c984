/* Prints what generated code has stored in `seen`, and clears it. */
#include <stdio.h>
#include <string.h>

_Alignas(16) unsigned seen[64];

void show(void) {
  int used = 64;
  while (used && !seen[used - 1]) used--;
  for (int i = 0; i < used; i++) printf("%08x ", seen[i]);
  puts(".");
  memset(seen, 0, sizeof seen);
}
