#include <stdio.h>

int unselected(int, char *, int), frozen(int *, int *);

int main(void) {
  char flag = 0x54;
  int word = 0x300, whole, part = frozen(&word, &whole);
  printf("%d %d\n", unselected(0, &flag, 0), part == (whole & 0xf00));
}
