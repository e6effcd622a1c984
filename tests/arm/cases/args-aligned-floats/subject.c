// An over-aligned aggregate of floats has `alignstack(8)`, which counts once it goes on the stack.
#include <stdio.h>

typedef struct { _Alignas(16) float x; float y, z, w; } quad;
float theirs(quad a, quad b, quad c, quad d, float odd, quad e);
float call_ours(void);

float ours(quad a, quad b, quad c, quad d, float odd, quad e) { return e.y + odd; }

int main(void) {
  quad zero = {0}, e = {1, 2, 3, 4};
  printf("%d %d\n", (int)theirs(zero, zero, zero, zero, 10, e), (int)call_ours());
}
