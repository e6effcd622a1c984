//! Large shapes: each must converge, overflow no stack, and take work that grows linearly.
//!
//! Across many functions the work is counted in updates. Within one, a single update can be quadratic, so there it is
//! counted in machine instructions, under Valgrind.

mod instructions;

use attributor::attributes::Cx;
use attributor::effects::{Check, Effect};
use attributor::engine::{Attribute, Bounds, Options};
use attributor::program::Ir;
use attributor::{Config, Facts, infer, infer_with};
use attributor_ir::{GlobalId, Module};

use self::instructions::has_linear_instructions;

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

/// Each field of a variable and of a new block is written and tested, and the parameter is kept in a local object.
fn many_fields(count: usize) -> String {
    let field = |n: usize| {
        format!(
            "b{n}: %g{n} = getelementptr i32, ptr @fields, i32 {n}  store i32 1, ptr %g{n}  %v{n} = load i32, ptr %g{n}
             %h{n} = getelementptr i32, ptr %block, i32 {n}  store i32 %v{n}, ptr %h{n}
             %l{n} = getelementptr ptr, ptr %local, i32 {n}  store ptr %p, ptr %l{n}  call void @leaf(ptr %l{n})
             %c{n} = icmp eq i32 %v{n}, 2  br i1 %c{n}, label %b{count}, label %b{}\n",
            n + 1
        )
    };
    format!(
        "target datalayout = \"e-p:32:32\"
         @fields = internal global [{count} x i32] zeroinitializer
         declare ptr @malloc(i32)
         define internal void @leaf(ptr %box) {{ %q = load ptr, ptr %box  ret void }}
         define ptr @f0(ptr %p) {{ %local = alloca [{count} x ptr]  %block = call ptr @malloc(i32 8)  br label %b0
         {} b{count}: ret ptr %p }}",
        (0..count).map(field).collect::<String>()
    )
}

fn assert_solved(facts: &Facts<'_>) {
    let first = facts.program().module().global_named("f0").unwrap();
    assert!(facts.solution().has_converged());
    assert!(facts.is_nounwind(first) && facts.returned_argument(first) == Some(0));
}

fn updates(facts: &Facts<'_>) -> u64 {
    facts.solution().stats().attributes.iter().map(|attribute| attribute.updates).sum()
}

fn assert_linear_updates(shape: impl Fn(usize) -> String) {
    let [small, large] = [2_000, 20_000].map(|count| {
        let module = Module::parse(shape(count)).unwrap();
        let facts = infer(&module, &Config::default());
        assert_solved(&facts);
        updates(&facts)
    });
    assert!(large <= 11 * small, "{small} updates grew to {large}");
}

fn assert_linear_instructions(shape: impl Fn(usize) -> String) {
    let work = |size| assert_solved(&infer(&Module::parse(shape(size)).unwrap(), &Config::default()));
    assert!(has_linear_instructions(1_000, work));
    // Far larger, for the depth of the stack.
    work(20_000);
}

#[test]
fn a_deep_chain() {
    assert_linear_updates(|count| calls(count, |index| Some(index + 1).filter(|&next| next < count)));
}

#[test]
fn one_large_cycle() {
    assert_linear_updates(|count| calls(count, |index| Some((index + 1) % count)));
}

#[test]
fn many_callers() {
    assert_linear_updates(|count| calls(count, |index| Some(count - 1).filter(|&last| last != index)));
}

#[test]
fn one_long_function() {
    assert_linear_instructions(long_function);
}

#[test]
fn uses_that_lie_far_apart() {
    assert_linear_instructions(many_calls_between_uses);
}

#[test]
fn one_wide_switch() {
    assert_linear_instructions(wide_switch);
}

#[test]
fn objects_with_many_fields() {
    assert_linear_instructions(many_fields);
}

/// Each handler is in a constant table and is registered on a list. As many calls go through either.
fn handlers_and_dispatchers(count: usize) -> String {
    let each = |text: fn(usize) -> String| (0..count).map(text).collect::<Vec<_>>();
    format!(
        r#"target triple = "thumbv7m-none-eabi"
        @table = internal constant [{count} x ptr] [{}]
        @list = internal global [{count} x ptr] zeroinitializer
        define internal void @register(i32 %i, ptr %f) {{
          %slot = getelementptr inbounds ptr, ptr @list, i32 %i  store ptr %f, ptr %slot  ret void
        }}
        {}
        define void @main(i32 %i) {{ {} ret void }}"#,
        each(|n| format!("ptr @handler{n}")).join(", "),
        each(|n| format!(
            "@state{n} = internal global i32 0
            define internal void @handler{n}(ptr %state) {{ store i32 {n}, ptr %state  ret void }}
            define internal void @dispatch{n}(i32 %i) {{
              %a = getelementptr inbounds ptr, ptr @table, i32 %i  %f = load ptr, ptr %a  call void %f(ptr @state0)
              %b = getelementptr inbounds ptr, ptr @list, i32 %i  %g = load ptr, ptr %b  call void %g(ptr @state{n})
              ret void
            }}\n"
        ))
        .concat(),
        each(|n| format!("call void @register(i32 %i, ptr @handler{n})  call void @dispatch{n}(i32 %i)\n")).concat(),
    )
}

#[test]
fn many_calls_of_many_targets() {
    assert!(has_linear_instructions(1_000, |size| {
        // These sizes lie between the cheap search's limit and that on the variables for one pointer.
        let module = Module::parse(handlers_and_dispatchers(size / 7)).unwrap();
        assert!(Check::default().deny(Effect::Recurse).root("main").run(&module).unwrap().is_proved());
    }));
}

/// In a single update, looks at every call once for each call.
struct Quadratic;

impl Attribute<Ir<'_>> for Quadratic {
    const NAME: &'static str = "quadratic";
    type Key = GlobalId;
    type State = bool;

    fn initial(&self, _: &Ir<'_>, _: GlobalId) -> Bounds<bool> {
        Bounds::new(false, true)
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        cx.live(function).is_some_and(|live| live.calls().all(|_| live.calls().all(|call| call.args().len() == 1)))
    }
}

#[test]
fn quadratic_work_within_one_update_is_noticed() {
    assert!(!has_linear_instructions(1_000, |size| {
        let module = Module::parse(long_function(size)).unwrap();
        assert_solved(&infer_with(&module, &Config::default(), |solver| solver.with(Quadratic)));
    }));
}

#[test]
fn a_limit_saves_work() {
    // The range of `%n` grows with each trip round the cycle.
    let step = |index: usize| {
        let next = (index + 1) % 50;
        format!(
            "define internal void @f{index}(i32 %n) {{ %m = add i32 %n, 1  call void @f{next}(i32 %m)  ret void }}\n"
        )
    };
    let text = (0..50).map(step).collect::<String>() + "define void @main() { call void @f0(i32 0)  ret void }";
    let module = Module::parse(text).unwrap();
    let limits = [Options::default().max_iterations(1), Options::default().max_iterations(2), Options::default()];
    let work = limits.map(|options| updates(&infer(&module, &Config::default().options(options))));
    assert!(work[0] < work[2] && work[1] < work[2], "{work:?}");
}
