// Statements that only jump, and variables that are not simply in the frame.

struct pair { long long first, second; };
volatile int sink;

void fill(int *squares, int index) { squares[index] = index * index; }

void walk(struct pair pair, long long wide, int length, int unused) {
  int round = -1; // first
  int squares[length];
  for (;;) {
    fill(squares, ++round);
    if (round == 0)
      continue; // continue
    if (round == 2)
      break; // break
  }
  fill((int[1]){0}, 0); // last
  if (round)
    return; // return
  sink = 1;
}

int main(void) { walk((struct pair){1, 2}, -7, 3, 9); }
