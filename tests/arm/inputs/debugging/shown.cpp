// Classes, templates and an exception.

volatile int input = 5;

namespace shapes {
struct Base {
  int id = 1;
  virtual int area() const { return 0; }
};

template <typename Length, int Sides> class Box : public virtual Base {
  Length side;

public:
  static constexpr int corners = -Sides;
  static constexpr float slope = 1.5f;
  explicit Box(Length side) : side(side) {}
  __attribute__((noinline)) int area() const override {
    if (side > input)
      throw side; // throw
    return side * side + corners * slope;
  }
};
} // namespace shapes

enum class Colour : char { red, green };
Colour colour = Colour::green;

__attribute__((noinline)) int measure(const shapes::Base &shape) {
  int before = input * 3;
  try {
    return shape.area() + before; // call
  } catch (short side) {
    input = side; // caught
    return input + before;
  }
}

int main() { return measure(shapes::Box<short, 4>(input + 2)) != 22; }
