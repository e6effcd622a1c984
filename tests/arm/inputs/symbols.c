/* Aliases, sections, constructors and every kind of initialiser. */
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

NOINLINE int original(int x) { return x + 1; }
int second_name(int) __attribute__((alias("original")));
int fallback(int) __attribute__((weak, alias("original")));
int numbers[4] = {1, 2, 3, 4};
extern int same_numbers[4] __attribute__((alias("numbers")));
extern int absent __attribute__((weak));
__attribute__((common)) int tentative;
__attribute__((aligned(4096))) char on_a_page[3] = "ab";
__attribute__((aligned(64))) NOINLINE int on_a_line(void) { return 64; }
static char zeros[1 << 20];

struct __attribute__((packed)) record {
  char tag;
  int *pointer;
  long long wide;
  unsigned small : 3, large : 20;
  double fraction;
  const char *text;
} records[] = {{'a', &numbers[2], -5, 5, 70000, 0.1, "shared tail" + 7}, {'b', numbers + 4, 1ll << 40, .text = "tail"}};
int (*const table[])(int) = {original, second_name, fallback};

#define REGISTER(name, value) __attribute__((used, retain, section("registry"))) static const int name = value
REGISTER(first, 11);
REGISTER(second, 31);
extern const int __start_registry[], __stop_registry[];
__attribute__((section("own_code"))) NOINLINE static int elsewhere(int x) { return original(x) * 2; }

__attribute__((target("thumb"))) NOINLINE static int in_thumb(int x) { return original(x); }
__attribute__((target("arm"))) NOINLINE static int in_a32(int x) { return in_thumb(x + 1); }
__attribute__((target("thumb"))) NOINLINE static int in_thumb_again(int x) { return in_a32(x + 1); }

/* These are also the names of registers. */
NOINLINE int r0(void) { return 1; }
NOINLINE int sp(void) { return r0() + 1; }
int lr = 3, $dollar = 4, größe = 5;

NOINLINE static int jump(int index) {
  static const int distances[] = {&&one - &&one, &&two - &&one, &&three - &&one};
  goto *(&&one + distances[index]);
one: return 10;
two: return 20;
three: return 30;
}

__attribute__((constructor(200))) static void later(void) { puts("200"); }
__attribute__((constructor)) static void last(void) { puts("default"); }
__attribute__((constructor(101))) static void sooner(void) { puts("101"); }
__attribute__((destructor(101))) static void at_the_end(void) { puts("end"); }

int main(int one, char **arguments) {
  printf("%d %d %d %d\n", table[one](1), fallback(2), same_numbers[one], &absent == 0);
  void *volatile places[] = {on_a_page, on_a_line};
  printf("%d %d %d\n", (int)places[0] % 4096, ((int)places[1] & ~1) % 64, zeros[one << 19]++ + tentative);
  for (struct record *r = records; r < records + 2; r++)
    printf("%c %d %lld %d %d %g %s\n", r->tag, r->pointer - numbers, r->wide, r->small, r->large, r->fraction, r->text);
  int sum = 0;
  for (const int *entry = __start_registry; entry < __stop_registry; entry++) sum += *entry;
  printf("%d %d %d %d\n", sum, elsewhere(one), in_thumb_again(one), sp() + lr + $dollar + größe);
  printf("%d %d %d\n", jump(one - 1), jump(one), jump(one + 1));
  char buffer[16];
  puts(strcpy(buffer, one > 1 ? arguments[1] : "guarded"));
}
