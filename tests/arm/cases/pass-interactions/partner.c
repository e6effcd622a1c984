#include <stdio.h>

struct table { unsigned short entries[2600]; } table = {.entries[2500] = 7};
int far_argument(int, int, int, int, struct table), two_returns(int, int, int, int, int), shared_operand(int, int);
int swapped(int, int), through_assembly(int, int);

int main(void) {
  printf("%d\n", far_argument(0, 0, 0, 0, table));
  printf("%d %d\n", two_returns(1, 1, 0, 0, 5), two_returns(1, 0, 0, 0, 5));
  printf("%d %d\n", shared_operand(1, 1), shared_operand(9, 0));
  printf("%d %d\n", swapped(10, 3), through_assembly(10, 3));
}
