// Ordinary code with the source attributes that leave a mark in the IR and ask for nothing that cannot be given.
int total, *escaped;
extern int outside;
_Thread_local int own;
extern void (*hook)(int);

__attribute__((malloc, alloc_size(1), alloc_align(2), returns_nonnull, leaf, nothrow)) void *get(unsigned, unsigned);
__attribute__((warning("slow"), nomerge, cold)) void slow(char *__attribute__((noescape)));
__attribute__((const, noduplicate, convergent)) int constant(int);
__attribute__((returns_twice)) int mark(void);

__attribute__((hot, flatten, no_sanitize("address"), no_profile_instrument_function)) int hot(int x) { return constant(x); }
__attribute__((noinline, optnone, disable_tail_calls, no_stack_protector)) void plain(void) { mark(); }
__attribute__((minsize, no_builtin, min_vector_width(64), disable_sanitizer_instrumentation)) void small(void) {}
__attribute__((naked, used, aligned(16), section(".text.bare"))) void bare(void) { __asm__("bx lr"); }
__attribute__((constructor, weak, nodebug, no_instrument_function)) void early(void) { escaped = get(4, 4); }
__attribute__((pcs("aapcs"))) float base(float x) { return x * 2; }

double mixed(float a, double b, int count, char *restrict text) {
  char buffer[32];
  slow(buffer);
  hook(count + *text);
  for (int i = 0; i < count; i++) outside += total * i + own;
  return a * b + 1;
}
