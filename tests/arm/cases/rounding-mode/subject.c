// Trap: C and the status register number the rounding modes differently, and software floats have only one.
#include <fenv.h>
#include <float.h>
#include <stdio.h>
int main(void) {
  int initial = FLT_ROUNDS, follows = 1;
#if defined __ARM_FP && defined __linux__
  int modes[] = {FE_TOWARDZERO, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};
  for (int i = 0; i < 4; i++) follows &= !fesetround(modes[i]) && FLT_ROUNDS == i;
#endif
  printf("%d %d\n", initial, follows);
}
