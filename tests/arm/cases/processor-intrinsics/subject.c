// Trap: each of these builtins is one instruction, whose operands come in an order of its own.
#include <arm_acle.h>
#include <stdio.h>
volatile int a = 0x7fff0003, b = 0x00028005;
long long wide = 0x100000002;
short narrow = -2;
int main(void) {
  printf("%x %x %x\n", __sadd16(a, b), __smlad(a, b, 1), __ssat16(a, 8));
  __usub8(a, b);
  printf("%x %llx\n", __sel(a, b), __smlald(a, b, wide));
#ifdef __ARM_FEATURE_CRC32
  if (__crc32b(0, 1) != 0x77073096 || __crc32cw(1, 1) != 0) return 1;
#endif
#if __ARM_ARCH >= 8
  while (__builtin_arm_stlex(__builtin_arm_ldaex(&narrow) - 1, &narrow)) {}
#else
  while (__builtin_arm_strex(__builtin_arm_ldrex(&narrow) - 1, &narrow)) {}
#endif
#if __ARM_FEATURE_LDREX & 8
  while (__builtin_arm_strex(__builtin_arm_ldrex(&wide) + 0xffffffff, &wide)) {}
#else
  wide += 0xffffffff;
#endif
  printf("%d %llx\n", narrow, wide);
}
