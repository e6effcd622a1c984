// Trap: without exclusive accesses each update is a call, with its size in its name and a narrow result to extend.
#include <stdio.h>
#define SC __ATOMIC_SEQ_CST
#define CHECK(type) { \
    static struct { type before, x, after; } s = {1, 100, 2}; \
    type expected = 3; \
    printf("%d", (int)__atomic_fetch_add(&s.x, 100, SC)); printf(" %d", (int)__atomic_fetch_sub(&s.x, 7, SC)); \
    printf(" %d", (int)__atomic_fetch_and(&s.x, -3, SC)); printf(" %d", (int)__atomic_fetch_or(&s.x, 6, SC)); \
    printf(" %d", (int)__atomic_fetch_xor(&s.x, 9, SC)); printf(" %d", (int)__atomic_fetch_nand(&s.x, 60, SC)); \
    printf(" %d", (int)__atomic_exchange_n(&s.x, -5, SC)); \
    for (int i = 0; i < 2; i++) printf(" %d", __atomic_compare_exchange_n(&s.x, &expected, -9, 0, SC, SC)); \
    printf(" %d %d %d %d\n", (int)expected, (int)__atomic_load_n(&s.x, SC), (int)s.before, (int)s.after); }
int main(void) { CHECK(signed char) CHECK(short) CHECK(int) }
