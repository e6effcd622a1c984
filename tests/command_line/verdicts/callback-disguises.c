// More ways for a function's address to travel. Each call has a harmless target too, so that losing the other proves it.
// build: M4 -O0 -g
// build: M4 -O2 -g
// build: M4 -Os -g -fno-strict-aliasing -ffreestanding
// check: --deny panic --whole-program
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline))
typedef void action(void);
static void calm(void) {}
static void loud(void) { abort(); }
volatile int pick;
struct operations { action *run; };
static const struct operations calm_operations = {calm}, loud_operations = {loud};

static union { uintptr_t number; action *call; } punned = {.call = calm};
APART void set_number(uintptr_t number) { punned.number = number; }
void bad_union(void) { set_number((uintptr_t)loud); punned.call(); }

static union { uintptr_t number; action *call; } numbered = {.call = calm};
APART void set_address(void) { numbered.number = 0x1fff0101; }
void bad_number_in_a_union(void) { set_address(); numbered.call(); }

void bad_realloc(void) {
  action **list = malloc(2 * sizeof *list);
  list[0] = loud;
  list = realloc(list, 4 * sizeof *list);
  list[1] = calm;
  list[pick]();
}

struct pair { action *first, *second; };
APART void take_pair(struct pair pair) { pair.second(); }
void bad_by_value(void) { take_pair((struct pair){calm, calm}), take_pair((struct pair){calm, loud}); }

struct large { int numbers[20]; action *last; };
APART struct large make_large(action *last) { return (struct large){{pick}, last}; }
APART void take_large(int count, ...) { va_list list; va_start(list, count); va_arg(list, struct large).last(); va_end(list); }
void bad_variadic_structure(void) { take_large(1, make_large(pick ? calm : loud)); }

struct job { int id; const struct operations *operations; };
static struct job kept = {1, &calm_operations}, other = {2, &loud_operations};
APART void copy_words(uint32_t *to, const uint32_t *from, int count) { while (count--) *to++ = *from++; }
void bad_words(void) { copy_words((uint32_t *)&kept, (uint32_t *)&other, pick); kept.operations->run(); }

struct record { int id; short length; const struct operations *operations; };
static struct record target = {1, 2, &calm_operations}, origin = {3, 4, &loud_operations};
APART void copy_bytes(void *to, const void *from, size_t size) { for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i]; }
void bad_tail_of_a_structure(void) { copy_bytes((char *)&target + 4, (char *)&origin + 4, pick); target.operations->run(); }

static struct queue { int head; unsigned char storage[64]; action *notify; } queue = {0, {0}, calm};
APART void send(const void *item, size_t size) { memcpy(queue.storage + queue.head, item, size); queue.head += size; }
APART void receive(void *item, size_t size) { queue.head -= size; memcpy(item, queue.storage + queue.head, size); }
void bad_queue(void) {
  struct job sent = {1, &loud_operations};
  struct { long tag; const struct operations *operations; } received = {0, &calm_operations};
  send(&sent, sizeof sent), receive(&received, pick);
  received.operations->run();
}

struct link { struct link *next; };
struct task { action *run; int priority; struct link link; };
static struct link *tasks;
APART void enlist(struct task *task) { task->link.next = tasks, tasks = &task->link; }
void bad_container(void) {
  static struct task first = {calm}, second = {loud};
  enlist(&first), enlist(&second);
  for (struct link *link = tasks; link; link = link->next) ((struct task *)((char *)link - offsetof(struct task, link)))->run();
}

static struct { uint32_t counts[16]; action *handlers[16]; } interrupts = {{0}, {calm}};
APART void install(int number, action *handler) { interrupts.handlers[number - 16] = handler; }
void bad_biased_index(void) { install(pick, loud); interrupts.handlers[0](); }

static action *tagged_slot = calm;
APART void store_through(uintptr_t tagged) { *(action **)(tagged & ~1u) = loud; }
void bad_tagged_pointer(void) { store_through((uintptr_t)&tagged_slot | 1); tagged_slot(); }

static action *far_slot = calm;
static char anchor;
APART void store_relative(uintptr_t distance) { *(action **)((uintptr_t)&anchor + distance) = loud; }
APART uintptr_t distance_to(void *end, void *start) { return (uintptr_t)end - (uintptr_t)start; }
void bad_relative_pointer(void) { store_relative(distance_to(&far_slot, &anchor)); far_slot(); }

static action *assembly_slot = calm;
void bad_assembly(void) { __asm__ volatile("str %1, [%0]" ::"r"(&assembly_slot), "r"(loud) : "memory"); assembly_slot(); }

__attribute__((section("hooks"), used)) static action *const hook = loud;
extern action *const __start_hooks[], *const __stop_hooks[];
void bad_section(void) { for (action *const *each = __start_hooks; each < __stop_hooks; each++) (pick ? calm : *each)(); }

APART static void run_second(long long unused, action *call) { call(); }
static void (*volatile mistyped)(int, int, action *) = (void (*)(int, int, action *))run_second;
void bad_wrong_type(void) { run_second(0, calm); mistyped(0, 0, loud); }

static struct header { char magic[4]; action *entry; } header = {"", calm};
void bad_bytes_from_a_device(void) {
  for (int i = 0; i < pick; i++) ((char *)&header)[i] = *(volatile char *)0x40004000;
  header.entry();
}

static action *_Atomic atomic_slot = calm;
APART void swap_in(action *next) { action *old = calm; __c11_atomic_compare_exchange_strong(&atomic_slot, &old, next, 5, 5); }
void bad_atomic(void) { swap_in(loud); atomic_slot(); }

void bad_rom_or_own(void) { action *volatile chosen = pick ? calm : (action *)0x1fff1ff1; chosen(); }

struct binding { const struct operations *operations; int a, b, c; };
struct channel { int id; struct binding binding; };
static struct device { void *parent; int flags; struct channel input; } device = {0, 0, {0, {&loud_operations}}};
static struct binding current = {&calm_operations};
APART void choose(void *base, size_t offset) { current = ((struct channel *)((char *)base + offset))->binding; }
void bad_member_by_offset(void) { choose(&device, offsetof(struct device, input)); current.operations->run(); }

static struct record outgoing = {1, 2, &loud_operations}, incoming = {0, 0, &calm_operations};
static unsigned char wire[32];
APART void put(const void *from, size_t size) { memcpy(wire, from, size); }
APART void get(void *to, size_t size) { memcpy(to, wire, size); }
void bad_body_after_a_header(void) { put((char *)&outgoing + 4, pick), get((char *)&incoming + 4, pick), incoming.operations->run(); }

struct entry { const struct operations *operations; int key; };
static struct entry found = {&calm_operations};
APART int *key_of(struct entry *all, int index) { return &all[index].key; }
APART void take_entry(int *key) { found = *(struct entry *)((char *)key - offsetof(struct entry, key)); }
void bad_container_on_the_heap(void) {
  struct entry *all = malloc(4 * sizeof *all);
  all->operations = &loud_operations, all->key = 1;
  take_entry(key_of(all, pick)), found.operations->run();
}

void application_vectors(void);
static action *next = calm;
APART void find_next(void) { next = ((action **)application_vectors)[1]; }
void bad_symbol_of_the_linker(void) { find_next(), next(); }

static struct operations shared __attribute__((aligned(16))) = {calm};
APART void share(struct operations *operations) { *(volatile uint32_t *)0x40000000 = (uintptr_t)operations >> 4; }
void bad_shifted_address(void) { share(&shared), share(malloc(4)), (*(action *volatile *)&shared.run)(); }

static int compare(const void *first, const void *second) { if (first) abort(); return pick; }
int bad_comparison_that_is_also_called(int *numbers) { qsort(numbers, 8, 4, compare); return compare(0, 0); }

APART static void apply(action *call) { call(); }
APART void service(void) { apply(loud); }
void __wrap_service(void) {}
static action *volatile wrapped = service;
void bad_wrapped(void) { apply(calm), wrapped(); }
