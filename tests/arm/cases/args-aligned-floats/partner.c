typedef struct { _Alignas(16) float x; float y, z, w; } quad;
float ours(quad a, quad b, quad c, quad d, float odd, quad e);

float theirs(quad a, quad b, quad c, quad d, float odd, quad e) { return e.z + odd; }

float call_ours(void) {
  quad zero = {0}, e = {1, 2, 3, 4};
  return ours(zero, zero, zero, zero, 20, e);
}
