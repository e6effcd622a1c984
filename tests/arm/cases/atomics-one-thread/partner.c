// What a program for ARMv6-M supplies.
#define UPDATE(size, type, name, value) type name##size(type *at, type x) __asm__("__atomic_" #name "_" #size); \
  type name##size(type *at, type x) { type old = *at; *at = value; return old; }
#define ALL(size, type) \
  UPDATE(size, type, exchange, x) UPDATE(size, type, fetch_add, old + x) UPDATE(size, type, fetch_sub, old - x) \
  UPDATE(size, type, fetch_and, old & x) UPDATE(size, type, fetch_or, old | x) UPDATE(size, type, fetch_xor, old ^ x) \
  _Bool swap##size(type *at, type *expected, type x) __asm__("__atomic_compare_exchange_" #size); \
  _Bool swap##size(type *at, type *expected, type x) { return *at == *expected ? (*at = x, 1) : (*expected = *at, 0); }
ALL(1, unsigned char) ALL(2, unsigned short) ALL(4, unsigned)
