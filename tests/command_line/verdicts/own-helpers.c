// The code generator's helpers may be the program's, and the library's division calls the program's handler.
// build: M4 -O0
// check: --deny panic
#include <stdlib.h>
long long __aeabi_ldiv0(long long result) { abort(); }
double __aeabi_dmul(double a, double b) { abort(); }
long long bad_divide(long long a, long long b) { return a / b; }
double bad_multiply(double a) { return a * a; }
int ok_add(int a) { return a + a; }
