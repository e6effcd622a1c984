#include <stdarg.h>

int add_up(va_list *list) {
  volatile int litter[8];
  for (int i = 0; i < 8; i++) litter[i] = -1;
  return va_arg(*list, int) + va_arg(*list, int) + va_arg(*list, int);
}
