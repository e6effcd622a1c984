// Trait objects and closures in vectors and boxes.
// build: -Copt-level=s -Clto -Cpanic=abort --crate-type=staticlib -Cdebuginfo=line-tables-only
// check: --deny block --whole-program
unsafe extern "C" { safe fn sleep(seconds: u32) -> u32; }
trait Stage { fn run(&self, x: u32) -> u32; }
struct Add(u32);
struct Wait;
impl Stage for Add { fn run(&self, x: u32) -> u32 { x.wrapping_add(self.0) } }
impl Stage for Wait { fn run(&self, x: u32) -> u32 { sleep(x) } }
enum Step { Number(usize, usize), Call(fn(u32) -> u32) }
#[inline(never)] fn run(stages: &[Box<dyn Stage>], x: u32) -> u32 { stages.iter().fold(x, |x, stage| stage.run(x)) }
#[inline(never)] fn step(step: &Step, x: u32) -> u32 { match *step { Step::Number(a, b) => (a ^ b) as u32, Step::Call(f) => f(x) } }
#[unsafe(no_mangle)] pub fn bad_vector(x: u32) -> u32 {
    let mut stages: Vec<Box<dyn Stage>> = Vec::new();
    for i in 0..x { stages.push(if i % 3 == 0 { Box::new(Add(i)) } else { Box::new(Wait) }); }
    run(&stages, x)
}
#[unsafe(no_mangle)] pub fn ok_enum(x: u32) -> u32 { step(&Step::Number(x as usize + 1, 7), x) ^ step(&Step::Call(|x| !x), x) ^ step(&Step::Call(|x| x / 3), x) }
#[unsafe(no_mangle)] pub fn bad_transmuted(address: usize, x: u32) -> u32 {
    step(&Step::Call(if x > 3 { |x| !x } else { unsafe { std::mem::transmute(address ^ 8) } }), x)
}
