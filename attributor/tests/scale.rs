//! Large shapes: each must converge, overflow no stack, and take a number of updates that grows linearly.

use attributor::{Config, infer};
use attributor_ir::Module;

const SMALL: usize = 2_000;

/// `count` local functions below an exported one. Each reads its argument, then calls the one that `callee` names.
fn calls(count: usize, callee: impl Fn(usize) -> Option<usize>) -> String {
    let function = |index| {
        let call = callee(index)
            .map_or("getelementptr i8, ptr %p, i32 0".into(), |next| format!("call ptr @f{next}(ptr %p, i32 %n)"));
        format!(
            "define {} ptr @f{index}(ptr %p, i32 %n) {{
               %v = load i32, ptr %p
               %z = icmp eq i32 %v, %n
               br i1 %z, label %stop, label %go
             go:
               %r = {call}
               ret ptr %r
             stop:
               ret ptr %p
             }}\n",
            if index == 0 { "" } else { "internal" }
        )
    };
    (0..count).map(function).collect()
}

fn long_function(count: usize) -> String {
    let step = |index: usize| {
        format!(
            "b{index}: %p{} = getelementptr i8, ptr %p{index}, i32 0\n call void @leaf(ptr %p{index})\n br label %b{0}\n",
            index + 1
        )
    };
    let steps: String = (0..count).map(step).collect();
    format!(
        "define internal void @leaf(ptr %p) {{ ret void }}\ndefine ptr @f0(ptr %p0) {{\n{steps}b{count}: ret ptr %p{count} }}"
    )
}

/// Each call tempts its callee's parameter to look at all the calls around it.
fn many_calls_between_uses(count: usize) -> String {
    let each = |text: fn(usize) -> String| (0..count).map(text).collect::<String>();
    format!(
        "@g = global ptr null
         declare void @outside() nounwind
         define internal void @leaf(ptr %p, ptr %q) {{ ret void }}
         define ptr @f0(ptr %p) {{ call void @outside()\n{}{} ret ptr %p }}",
        each(|n| format!("%q{n} = load ptr, ptr %p\n store ptr %p, ptr @g\n call void @leaf(ptr %p, ptr %q{n})\n")),
        each(|n| format!("store i8 0, ptr %q{n}\n")),
    )
}

fn wide_switch(count: usize) -> String {
    let each = |text: fn(usize) -> String| (0..count).map(text).collect::<String>();
    format!(
        "define ptr @f0(ptr %p, i32 %n) {{ entry: switch i32 %n, label %out [ {} ]\n{} out: %r = phi ptr {}[ %p, %entry ]\n ret ptr %r }}",
        each(|case| format!("i32 {case}, label %b{case}\n")),
        each(|case| format!("b{case}: store i8 0, ptr %p\n br label %out\n")),
        each(|case| format!("[ %p, %b{case} ], ")),
    )
}

fn assert_linear(shape: impl Fn(usize) -> String) {
    let [small, large] = [SMALL, 10 * SMALL].map(|count| {
        let module = Module::parse(shape(count)).unwrap();
        let (facts, first) = (infer(&module, &Config::default()), module.global_named("f0").unwrap());
        assert!(facts.solution().has_converged());
        assert!(facts.is_nounwind(first) && facts.returned_argument(first) == Some(0));
        facts.solution().stats().attributes.iter().map(|attribute| attribute.updates).sum::<u64>()
    });
    assert!(large <= 11 * small, "{small} updates grew to {large}");
}

#[test]
fn a_deep_chain() {
    assert_linear(|count| calls(count, |index| Some(index + 1).filter(|&next| next < count)));
}

#[test]
fn one_large_cycle() {
    assert_linear(|count| calls(count, |index| Some((index + 1) % count)));
}

#[test]
fn many_callers() {
    assert_linear(|count| calls(count, |index| Some(count - 1).filter(|&last| last != index)));
}

#[test]
fn one_long_function() {
    assert_linear(long_function);
}

#[test]
fn uses_that_lie_far_apart() {
    assert_linear(many_calls_between_uses);
}

#[test]
fn one_wide_switch() {
    assert_linear(wide_switch);
}
