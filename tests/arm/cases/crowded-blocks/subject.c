// More values are live across more blocks than the allocator takes on, so some are kept in slots from the start.
int printf(const char *, ...);

#define THREE(f, n) f(n##0) f(n##1) f(n##2)
#define ALL(f) THREE(f, 1) THREE(f, 2) THREE(f, 3) THREE(f, 4) THREE(f, 5)
#define NINE(f, n) THREE(f, n##0) THREE(f, n##1) THREE(f, n##2)
#define MANY(f) NINE(f, 1) NINE(f, 2) NINE(f, 3) NINE(f, 4) NINE(f, 5) NINE(f, 6) NINE(f, 7) NINE(f, 8) NINE(f, 9) \
    NINE(f, 10) NINE(f, 11) NINE(f, 12) NINE(f, 13) NINE(f, 14) NINE(f, 15)

volatile unsigned source = 1, sink;
volatile double real = 0.5;

#define REAL(n) double d##n = real; real = n;
#define WORDS(n) unsigned a##n = source, b##n = (source = a##n * 69069 + n, source);
#define BRANCH(n) if (a##n >> 9 & 1) sink = sink * 31 + b##n;
#define ADD_WORDS(n) sum = sum * 33 + (a##n ^ b##n);
#define ADD_REAL(n) sum = sum * 33 + (int)(d##n * 2);

int main(void) {
    unsigned sum = 0;
    ALL(REAL)
    MANY(WORDS)
    MANY(BRANCH)
    MANY(ADD_WORDS)
    ALL(ADD_REAL)
    printf("%u %u\n", sum, sink);
    return 0;
}
