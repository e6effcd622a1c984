// Compiled twice, so that the linker must keep one of each inline definition.
#include <cstdio>

inline int &count() { static int value = std::printf("made\n"); return value; }
template <int N> struct Registered { static inline int id = ++count(); };
template <class T> __attribute__((noinline)) int thrower(T value) {
  try { throw value; } catch (T caught) { return caught + Registered<1>::id; }
}
struct Shape { virtual int sides() { return 4; } };

#ifdef MAIN
int other();
int main() { Shape *volatile shape = new Shape; std::printf("%d %d %d\n", thrower(1), other(), shape->sides() + count()); }
#else
int other() { Shape *volatile shape = new Shape; return thrower(2) + shape->sides(); }
#endif
