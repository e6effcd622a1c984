// The optimiser marks the last call `tail`, though a list outside the frame still points at the stored arguments.
#include <stdarg.h>
#include <stdio.h>

int add_up(va_list *list);
static va_list list;

__attribute__((noinline)) int sum(int unused, ...) {
  va_start(list, unused);
  int total = add_up(&list);
  va_end(list);
  return total;
}

int main(void) { printf("%d\n", sum(0, 30, 10, 2)); }
