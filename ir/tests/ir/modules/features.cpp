// Needs no header, so that it compiles for any target.

int initial();

struct Shape {
  virtual ~Shape();
  virtual long double area() const = 0;
};

template <int N> struct Polygon final : virtual Shape {
  static inline int made = N * initial();
  int sides = N;
  long double area() const override { return sides * 0.1L; }
};

struct Large { char bytes[100]; unsigned flag : 3; };
typedef float Lanes __attribute__((vector_size(16)));

Large transform(Large, Polygon<3>);
#ifdef __AVR__
int depth;
#else
thread_local int depth = Polygon<4>::made;
#endif
extern "C" int plain(int x) { return x + depth; }
int (*pointer)(int) = plain;
long double (Shape::*method)() const = &Shape::area;

int guarded(const Shape &shape, Large large) {
#ifdef __cpp_exceptions
  try {
    Polygon<5> local;
    if (transform(large, {}).flag) throw 1;
  } catch (int code) {
    return code;
  } catch (...) {
    throw;
  }
#endif
  static int once = (shape.*method)();
  return once;
}

float reduce(const float *__restrict in, float *__restrict out, const int *order, int count, Lanes lanes) {
  float sum = __builtin_shufflevector(lanes, lanes * 2, 7, 0)[count & 1];
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < count; i++) sum += out[i] = order[i] > 0 ? in[order[i]] : __builtin_fabsf(in[i]);
  return sum;
}

int interpret(const unsigned char *code, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, code);
  int value = __builtin_va_arg(list, int);
  __builtin_va_end(list);
  void *targets[] = {&&add, &&stop};
add:
  switch (*code++) {
  case 0: __atomic_fetch_add(&depth, value, __ATOMIC_ACQ_REL); break;
  case 1: __atomic_compare_exchange_n(&depth, &value, 2, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED); break;
  case 2: if (__builtin_mul_overflow(value, depth, &value)) __builtin_trap(); break;
  case 3: value = (_Complex double){1.0 * value, 2.0} * (_Complex double){0.5, 1.0 * depth} == 0; break;
  default: asm volatile("" : "+r"(value) : : "memory");
  }
  goto *targets[*code & 1];
stop:
  return value;
}
