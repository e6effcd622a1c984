// No instruction can read a pair that is not aligned, so the library takes a lock.
// build: -w -O0
// build: -w -O2
// check: --deny block
struct Pair { int first, second; };
int bad_pair(struct Pair *pair) { struct Pair copy; __atomic_load(pair, &copy, __ATOMIC_SEQ_CST); return copy.first; }
int ok_word(int *word) { return __atomic_load_n(word, __ATOMIC_SEQ_CST); }
