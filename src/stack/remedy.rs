//! What each gap is, and the setting that closes it.

use attributor::names::without_suffixes;
use attributor_firmware::stack::{GapKind, Unknown};
use indexmap::{IndexMap, IndexSet};

/// The kind of gap, and where to look for its setting.
pub fn describe(kind: GapKind) -> &'static str {
    match kind {
        GapKind::Recursion => "recursion, see [stack.recursion]",
        GapKind::DynamicAlloca => "dynamic allocas, see [stack.dynamic]",
        GapKind::IndirectCall => "unresolved indirect calls, see [indirect]",
        GapKind::InlineAssembly => "assembly, see [stack.dynamic]",
        GapKind::Replaceable => "weak, inline or preemptible definitions, see --whole-program",
        GapKind::Outside => "outside functions, see [stack.depth]",
        GapKind::Task => "tasks with an unknown entry, see [stack.tasks]",
        GapKind::Vectors => "another vector table, see `handlers` under [stack]",
    }
}

/// The table of attributor.toml and the line in it. What the user must fill in is in capitals.
pub fn setting(unknown: &Unknown) -> (&'static str, String) {
    // A clone's suffix changes with the level of optimisation.
    let name = without_suffixes(&unknown.function);
    let is_bare = !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    // TOML's strings include JSON's, but for one control character.
    let quoted = || serde_json::Value::from(name).to_string().replace('\x7f', "\\u007f");
    let key = if is_bare { name.into() } else { quoted() };
    match unknown.kind {
        GapKind::Recursion => ("[stack.recursion]", format!("{key} = CALLS")),
        GapKind::DynamicAlloca | GapKind::InlineAssembly => ("[stack.dynamic]", format!("{key} = BYTES")),
        GapKind::IndirectCall => ("[indirect]", format!("{key} = [TARGETS]")),
        GapKind::Replaceable | GapKind::Outside => ("[stack.depth]", format!("{key} = BYTES")),
        GapKind::Task => ("[stack.tasks]", "ENTRY = BYTES".into()),
        GapKind::Vectors => ("[stack]", "handlers = [HANDLERS]".into()),
    }
}

/// The lines that close all the `unknowns`.
pub fn settings(unknowns: &[Unknown]) -> Vec<String> {
    let mut tables = IndexMap::<_, IndexSet<_>>::new();
    unknowns.iter().map(setting).for_each(|(table, line)| _ = tables.entry(table).or_default().insert(line));
    let heading = |table| match table {
        "[stack.recursion]" => format!("{table} # One function of each cycle is enough."),
        _ => table.into(),
    };
    tables.into_iter().flat_map(|(table, lines)| [heading(table)].into_iter().chain(lines)).collect()
}
