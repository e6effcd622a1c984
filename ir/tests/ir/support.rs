//! What the tests share.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Output, Stdio};

use attributor_ir::{AttrEdits, Body, Global, GlobalId, GlobalKind, Module, Operand, Value};

pub const GLOBALS: &str = include_str!("modules/globals.ll");
pub const INSTRUCTIONS: &str = include_str!("modules/instructions.ll");
pub const DEBUG: &str = include_str!("modules/debug.ll");
pub const TYPED_POINTERS: &str = include_str!("modules/typed_pointers.ll");
pub const SAMPLES: [&str; 5] = [GLOBALS, INSTRUCTIONS, include_str!("modules/exceptions.ll"), DEBUG, TYPED_POINTERS];

#[track_caller]
pub fn parse(text: impl Into<Vec<u8>>) -> Module {
    Module::parse(text).unwrap_or_else(|error| panic!("{error}\n{}", error.excerpt()))
}

#[track_caller]
pub fn id(module: &Module, name: &str) -> GlobalId {
    module.global_named(name).unwrap_or_else(|| panic!("there is no @{name}"))
}

#[track_caller]
pub fn global<'m>(module: &'m Module, name: &str) -> &'m Global {
    &module[id(module, name)]
}

#[track_caller]
pub fn body<'m>(module: &'m Module, name: &str) -> &'m Body {
    module.body(id(module, name)).unwrap()
}

pub fn written(module: &Module, edits: &AttrEdits) -> String {
    let mut text = Vec::new();
    module.write(edits, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// Runs a command line with `input` on its standard input.
pub fn attempt(command: &str, input: &str) -> Output {
    let mut words = command.split_whitespace();
    let mut process = Command::new(words.next().unwrap());
    process.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        process.spawn().unwrap_or_else(|error| panic!("{command}: {error}; scripts/install-tools installs it"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

/// The standard output of a command line that must succeed.
#[track_caller]
pub fn output_of(command: &str, input: &str) -> Vec<u8> {
    let output = attempt(command, input);
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// As [`output_of`], for text.
#[track_caller]
pub fn run(command: &str, input: &str) -> String {
    String::from_utf8_lossy(&output_of(command, input)).into()
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// All that the tables say about `module`, ids included, but no position.
pub fn meaning(module: &Module) -> String {
    let mut text = format!("{:?} {:?} {:?}\n", module.triple(), module.asm(), module.data_layout());
    for id in module.globals() {
        let global = &module[id];
        let Global { name, value_type, linkage, visibility, section, comdat, align, thread_local, .. } = global;
        _ = writeln!(
            text,
            "{:?}",
            (name, &module[*value_type], linkage, visibility, section, comdat, align, thread_local)
        );
        let GlobalKind::Function(function) = &global.kind else {
            _ = writeln!(text, "{:?} {:?}", global.kind, global.initializer().map(|value| module.constant(value)));
            continue;
        };
        _ = writeln!(text, "{:?}", (function.attrs, &module[module[function.attrs].function], function.personality));
        for (body, inst) in function.body.iter().flat_map(|body| body.insts().map(move |inst| (body, inst))) {
            let call = body[inst].op.call().map(|call| body[call]);
            _ = write!(text, "{:?}", (body[inst].op, body[inst].ty, body[inst].flags, call));
            _ = write!(text, "{:?}", (module.source_frames(body, inst), module.branch_weights(body, inst)));
            body.for_each_operand(inst, |value| _ = write!(text, " {value:?} {:?}", module.constant(value)));
            text += "\n";
        }
    }
    text
}

/// The globals that `value` is or holds.
pub fn globals_in(module: &Module, value: Value) -> Vec<GlobalId> {
    match value.kind() {
        Operand::Global(global) => vec![global],
        Operand::Const(constant) => module[constant].operands().flat_map(|value| globals_in(module, value)).collect(),
        Operand::Inst(_) | Operand::Arg(_) => Vec::new(),
    }
}

/// What a module says, without the ids, which follow the order of its text.
pub fn digest(module: &Module) -> String {
    fn spell(module: &Module, owner: GlobalId, value: Value) -> String {
        let parts = module.constant(value).into_iter().flat_map(|constant| constant.operands());
        let parts: Vec<_> = parts.map(|part| spell(module, owner, part)).collect();
        format!("{} {} {parts:?}", module.type_name(module.type_of(owner, value)), module.value_name(owner, value))
    }
    let mut text = format!("{:?} {:?}\n", module.asm(), module.data_layout());
    for id in module.globals() {
        let Global { linkage, visibility, is_dso_local, unnamed_addr, align, section, comdat, .. } = &module[id];
        let comdat = comdat.map(|comdat| &module[comdat]);
        let attrs = module[id].as_function().map(|function| &module[module[function.attrs].function]);
        let operands: Vec<_> = module[id].operands().map(|value| spell(module, id, value)).collect();
        _ = writeln!(
            text,
            "{} {:?} {attrs:?} {operands:?}",
            module[id].name,
            (linkage, visibility, is_dso_local, unnamed_addr, align, section, comdat)
        );
        for (body, inst) in module.body(id).into_iter().flat_map(|body| body.insts().map(move |inst| (body, inst))) {
            _ = write!(text, "{:?} {:?}", std::mem::discriminant(&body[inst].op), body[inst].flags);
            body.for_each_operand(inst, |value| text += &spell(module, id, value));
            _ = writeln!(text, "{:?}", module.source_frames(body, inst));
        }
    }
    text
}

/// Compares line by line, but for the comments that depend on the order of uses.
#[track_caller]
pub fn check_lines(ours: &str, theirs: &str) {
    let lines = |text| str::lines(text).map(|line| line.split("; preds").next().unwrap());
    lines(ours).zip(lines(theirs)).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
    assert_eq!(lines(ours).count(), lines(theirs).count());
}
