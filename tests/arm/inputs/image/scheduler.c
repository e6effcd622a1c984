/* A round-robin scheduler behind FreeRTOS's names, and three tasks that are switched out at their deepest. */
enum { MOST = 4 };
void paint(volatile unsigned *, unsigned *), report(const unsigned *, const unsigned *), finish(void);
extern volatile float level;

static struct task { unsigned *saved, *bottom, *top; } tasks[MOST];
static unsigned heap[2048] __attribute__((aligned(8))), *unused = heap;
static int count;
struct task *volatile pxCurrentTCB = tasks;

__attribute__((noinline)) int xTaskCreate(void (*entry)(void *), const char *name, unsigned words, void *argument,
                                          unsigned priority, void *handle) {
  struct task *task = &tasks[++count - 1];
  task->bottom = unused;
  task->top = unused += words;
  paint(task->bottom, task->top);
  for (volatile unsigned *word = task->top - 17; word < task->top; word++) *word = 0;
  task->top[-1] = 1 << 24;
  task->top[-2] = (unsigned)entry & ~1;
  task->top[-8] = (unsigned)argument;
  task->top[-9] = 0xfffffffd;
  task->saved = task->top - 17;
  return 1;
}

__attribute__((used)) unsigned *vTaskSwitchContext(unsigned *saved) {
  static int switches;
  if (switches++) pxCurrentTCB->saved = saved;
  if (switches == 2 * count) {
    for (int i = 0; i < count; i++) report(tasks[i].bottom, tasks[i].top);
    finish();
  }
  return (pxCurrentTCB = &tasks[(unsigned)switches % MOST % count])->saved;
}

__attribute__((naked)) void on_switch(void) {
  __asm__("mrs r0, psp; tst lr, #16; it eq; vstmdbeq r0!, {s16-s31}; stmdb r0!, {r4-r11, lr}; bl vTaskSwitchContext;"
          "ldmia r0!, {r4-r11, lr}; tst lr, #16; it eq; vldmiaeq r0!, {s16-s31}; msr psp, r0; bx lr");
}

__attribute__((always_inline)) static inline void yield(void) {
  *(volatile unsigned *)0xe000ed04 = 1 << 28;
  __asm__ volatile("dsb; isb" ::: "memory");
}

static void counts(void *argument) { for (volatile char held[100];; held[(int)argument]++) yield(); }
static void measures(void *argument) { for (volatile char held[200];; held[(int)argument]++) level *= 2, yield(); }
static void waits(void *argument) { for (;;) yield(); }

__attribute__((noinline)) void spawn(unsigned words, void (*entry)(void *)) { xTaskCreate(entry, "", words, 0, 1, 0); }

#ifdef TABLE
static const struct { void (*entry)(void *); unsigned words; } table[] = {{counts, 128}, {measures, 128}, {waits, 128}};
volatile int rows = 3;
#endif

__attribute__((noinline)) void run(void) {
#ifdef TABLE
  for (int i = 0; i < rows; i++) xTaskCreate(table[i].entry, "", table[i].words, 0, 1, 0);
#else
  xTaskCreate(counts, "", 128, 0, 1, 0);
  xTaskCreate(measures, "", TASKS, 0, 1, 0);
  spawn(64, waits);
#endif
  __asm__ volatile("msr psp, %0" ::"r"(heap + 2048));
  yield();
}
