//! How each file was made, as far as that decides which bodies its optimiser had at hand.

use attributor_ir::{Body, FileId, GlobalId, IdVec, InstId, Module, Operand};
use rustc_hash::FxHashSet;

use crate::names;

pub(super) struct History {
    pub is_rust: bool,
    /// Whether it has had the bodies of other files at hand.
    pub is_merged: bool,
    pub calls_other_crates: bool,
}

pub(super) fn histories(module: &Module) -> IdVec<FileId, History> {
    let history = |file| {
        let producers = module.file_metadata(file, "llvm.ident").filter_map(|node| node.operands().next());
        let producers: FxHashSet<_> = producers.filter_map(|text| Some(text.as_str()?.into_owned())).collect();
        History {
            is_rust: producers.iter().any(|producer| producer.starts_with("rustc")),
            is_merged: producers.len() > 1
                || module.file_metadata(file, "llvm.dbg.cu").count() > 1
                || matches!(module.file_source(file), Some("ld-temp.o" | "llvm-link")),
            calls_other_crates: false,
        }
    };
    let mut histories: IdVec<FileId, History> = module.files().map(history).collect();
    let is_of_rust: IdVec<GlobalId, _> = module.globals().map(|global| is_rust_symbol(module, global)).collect();
    for global in module.globals() {
        let file = module.file_with(global);
        let history = &mut histories[file];
        // ThinLTO marks what it has shared, and Rust's prebuilt libraries bring their line tables along.
        history.is_merged |= module[global].name.to_string().contains(".llvm.");
        let Some(body) = module.body(global).filter(|_| history.is_rust) else { continue };
        history.is_merged |= module.subprogram(global).is_none()
            && module[global].name.as_bytes() != b"main"
            && module.file_metadata(file, "llvm.dbg.cu").next().is_some();
        let is_elsewhere = |callee: GlobalId| module[callee].is_declaration() || module.file_with(callee) != file;
        history.calls_other_crates |=
            body.insts().filter_map(|inst| callee_of(body, inst)).any(|it| is_of_rust[it] && is_elsewhere(it));
    }
    histories
}

pub(super) fn is_rust_symbol(module: &Module, global: GlobalId) -> bool {
    let symbol = module[global].name.to_string();
    symbol.trim_start_matches('_').starts_with("rust_") || names::demangle_rust(&symbol).is_some()
}

pub(super) fn callee_of(body: &Body, inst: InstId) -> Option<GlobalId> {
    if let Operand::Global(callee) = body[body[inst].op.call()?].callee.kind() { Some(callee) } else { None }
}
