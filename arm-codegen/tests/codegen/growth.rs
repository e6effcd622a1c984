//! Large inputs compile in a number of instructions that grows linearly, and on a stack that is far too small for any
//! recursion over them. `cargo bench --bench growth` shows how their time and memory grow.

#[path = "../../../attributor/tests/scale/instructions.rs"]
mod instructions;

use attributor_arm::{Options, measure};
use attributor_ir::Module;

use crate::shapes::SHAPES;

#[test]
fn no_shape_needs_a_deep_stack() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).stack_size(512 << 10).build().unwrap();
    for shape in SHAPES {
        let size = shape.size / 10;
        let footprints = pool.install(|| measure(&Module::parse(shape.module(size)).unwrap(), &Options::default()));
        let bytes: u64 = footprints.unwrap().iter().map(|function| function.code_bytes).sum();
        assert!((size as u64..64 * size as u64).contains(&bytes), "{}: {bytes} bytes", shape.name);
    }
}

fn assert_linear(name: &str, smallest: usize) {
    let shape = SHAPES.iter().find(|shape| shape.name.ends_with(name)).unwrap();
    let work = |size| drop(measure(&Module::parse(shape.module(size)).unwrap(), &Options::default()).unwrap());
    assert!(instructions::has_linear_instructions(smallest, work));
}

#[test]
fn an_interpreter_takes_linear_work() {
    assert_linear("interpreter", 300);
}

#[test]
fn a_lexer_takes_linear_work() {
    assert_linear("lexer", 300);
}

#[test]
fn temporaries_take_linear_work() {
    assert_linear("destructors", 500);
}

#[test]
fn many_live_values_take_linear_work() {
    assert_linear("live at once", 1500);
}

#[test]
fn many_cycles_of_moves_share_the_slots_that_break_them() {
    let module = Module::parse(
        r#"target triple = "thumbv7m-none-eabi"
        define void @swap(ptr %p, ptr %q, i1 %again) {
        entry:
          %first = load [1000 x i32], ptr %p
          %second = load [1000 x i32], ptr %q
          br label %loop
        loop:
          %a = phi [1000 x i32] [%first, %entry], [%b, %loop]
          %b = phi [1000 x i32] [%second, %entry], [%a, %loop]
          br i1 %again, label %loop, label %done
        done:
          store [1000 x i32] %a, ptr %p
          ret void
        }"#,
    );
    let frame_bytes = measure(&module.unwrap(), &Options::default().verify(true)).unwrap()[0].frame_bytes;
    assert!(frame_bytes < 4 * 2100, "{frame_bytes}");
}
