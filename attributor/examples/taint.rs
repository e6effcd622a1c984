//! Finds the functions that may hand outside data to a shell, says how, and marks the others in the module.
//!
//! `cargo run --example taint -- lib.ll > marked.ll`

use std::error::Error;

use attributor::attributes::{Cx, Memory, Property, Query};
use attributor::engine::{Attribute, Bounds, Requirements};
use attributor::program::Ir;
use attributor::{Config, Explanation, Facts, Inference, Manifest, PositionKind, Subject, infer};
use attributor_ir::{GlobalId, GlobalKind, InstId, MemoryEffects, Module, Op, Operand, TypeId, Value};

/// The value, and whatever it points to, comes from the program's own constants alone.
struct Untainted;

impl Property for Untainted {
    type State = bool;
    const BEST: bool = true;
    const NAME: &'static str = "untainted";
    const OBSTACLE: &'static str = "gives a value that may come from outside";

    fn requires(needs: &mut Requirements<Ir<'_>>) {
        needs.add(Memory);
    }

    fn applies_to(_: &Ir<'_>, ty: TypeId) -> bool {
        ty != TypeId::VOID
    }

    fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> bool {
        let (live, ir) = (query.live(), query.live().cx().program());
        let (module, body) = (ir.module(), live.definition().body());
        let mut sources = Vec::new();
        match value.kind() {
            Operand::Global(global) => {
                return matches!(&module[global].kind, GlobalKind::Variable(variable) if variable.is_constant);
            }
            Operand::Const(constant) => sources.extend(module[constant].operands()),
            Operand::Inst(inst) if let Op::Gep { .. } | Op::Select { .. } | Op::Binary { .. } = body[inst].op => {
                body.for_each_operand(inst, |operand| sources.push(operand));
            }
            // A built-in fact: a callee that touches no memory computes a number from its arguments alone.
            Operand::Inst(inst)
                if let Some(call) = live.call_at(inst)
                    && !ir.is_pointer(body[inst].ty)
                    && call.memory() == MemoryEffects::NONE =>
            {
                sources.extend(call.args());
            }
            _ => return false,
        }
        sources.into_iter().all(|source| query.of(source, at))
    }
}

/// No code of this module that the function runs passes a tainted command to `system` or `popen`.
struct ShellSafe;

impl Attribute<Ir<'_>> for ShellSafe {
    const NAME: &'static str = "shell-safe";
    type Key = GlobalId;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add_property::<Untainted>();
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        Bounds::new(ir.definition(function).is_none(), ir.trusted(function).is_some())
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        let Some(live) = cx.live(function) else { return false };
        live.calls().all(|call| {
            call.over_targets(true, |callee| match (cx.program().module()[callee].name.as_bytes(), call.args()) {
                (b"system" | b"popen", &[command, ..]) => live.value::<Untainted>(command, call.inst()),
                _ => cx.get::<Self>(callee),
            })
        })
    }
}

impl Inference for ShellSafe {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Function]
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Self);
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        subject.facts.get::<Self>(subject.function).then(|| Manifest::String(String::new()))
    }

    fn explain(&self, subject: Subject<'_, '_>, _: &str) -> Explanation {
        subject.facts.explanation::<Self>(subject.function)
    }
}

/// A line for each step from an unsafe function to where the outside data comes from.
fn report(facts: &Facts<'_>) -> Result<Vec<String>, Box<dyn Error>> {
    let (module, question) = (facts.program().module(), facts.question("shell-safe")?);
    let answers = module.globals().filter_map(|function| facts.explain(function, question));
    let links = answers.flat_map(|answer| answer.obstacles).flatten();
    let lines = links.map(|link| match link.cause {
        Some(cause) => format!("{} lacks {}: it {cause}", module[link.function].name, link.fact),
        None => format!("{} lacks {}, because", module[link.function].name, link.fact),
    });
    Ok(lines.collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: taint FILE.ll")?;
    let module = Module::parse_named(&path, std::fs::read(&path)?)?;
    let facts = infer(&module, &Config::default().only([]).with(ShellSafe));
    report(&facts)?.iter().for_each(|line| eprintln!("{line}"));
    Ok(module.write(&facts.edits(), std::io::stdout().lock())?)
}

#[test]
fn outside_data_is_traced_through_calls_and_only_safe_functions_are_marked() -> Result<(), Box<dyn Error>> {
    let module = Module::parse(
        r#"@commands = constant [6 x i8] c"ls\00id\00"
        declare i32 @system(ptr)
        declare ptr @getenv(ptr)
        declare i32 @llvm.umin.i32(i32, i32)
        define internal void @run(ptr %command) { call i32 @system(ptr %command)  ret void }
        define weak void @risky() { %text = call ptr @getenv(ptr @commands)  call void @run(ptr %text)  ret void }
        define i32 @start(i32 %n) { %r = call i32 @llvm.umin.i32(i32 %n, i32 3)  ret i32 %r }
        define void @fixed() {
          %offset = call i32 @start(i32 7)
          %command = getelementptr i8, ptr @commands, i32 %offset
          call i32 @system(ptr %command)
          ret void
        }"#,
    )?;
    let config = Config::default().only([]).with(ShellSafe);
    let facts = infer(&module, &config);
    let expected = [
        "run lacks shell-safe, because",
        "run lacks arg0:untainted from its callers, because",
        "getenv lacks ret:untainted: it is only declared, and its attributes promise no more",
    ];
    assert_eq!(report(&facts)?[..3], expected);

    let mut text = Vec::new();
    module.write(&facts.edits(), &mut text)?;
    let marked = Module::parse(text)?;
    let is_marked = |name| {
        let attrs = marked[marked.global_named(name).unwrap()].as_function().unwrap().attrs;
        marked[marked[attrs].function].string("attributor-shell-safe").is_some()
    };
    assert_eq!(["fixed", "run", "risky"].map(is_marked), [true, false, false]);

    let stats = facts.solution().stats();
    assert_eq!(stats.attributes.iter().find(|each| each.name == "shell-safe").map(|each| each.improved), Some(2));
    let hurried = infer(&module, &config.options(attributor::engine::Options::default().max_iterations(0)));
    assert!(report(&hurried)?[0].contains("a limit on iterations"));
    Ok(())
}
