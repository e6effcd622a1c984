//! Drops the globals and constants that nothing needs.

use std::mem::take;
use std::sync::OnceLock;

use rayon::prelude::*;

use crate::renumber::{IdMap, Renumbering};
use crate::{ConstId, GlobalId, GlobalKind, Id, IdVec, Module, Operand, Value};

const FEWEST_PER_TASK: usize = 8;

/// What is reachable so far.
struct Marks {
    globals: IdVec<GlobalId, bool>,
    constants: IdVec<ConstId, bool>,
    unvisited: Vec<Value>,
}

impl Marks {
    #[inline]
    fn lacks(&self, value: Value) -> bool {
        match value.kind() {
            Operand::Global(global) => !self.globals[global],
            Operand::Const(constant) => !self.constants[constant],
            Operand::Inst(_) | Operand::Arg(_) => false,
        }
    }

    #[inline]
    fn mark(&mut self, value: Value) {
        let is_marked = match value.kind() {
            Operand::Global(global) => &mut self.globals[global],
            Operand::Const(constant) => &mut self.constants[constant],
            Operand::Inst(_) | Operand::Arg(_) => return,
        };
        if !std::mem::replace(is_marked, true) {
            self.unvisited.push(value);
        }
    }
}

impl Module {
    /// Keeps the roots and whatever they mention, in their order.
    pub(crate) fn retain_reachable(&mut self, is_root: impl Fn(GlobalId) -> bool) {
        let mut marks = Marks {
            globals: IdVec::filled(false, self.globals.len()),
            constants: IdVec::filled(false, self.constants.len()),
            unvisited: Vec::new(),
        };
        self.globals().filter(|&global| is_root(global)).for_each(|root| marks.mark(Operand::Global(root).into()));
        // Wave by wave, so that bodies are searched in parallel.
        while !marks.unvisited.is_empty() {
            let wave = take(&mut marks.unvisited).into_par_iter().with_min_len(FEWEST_PER_TASK);
            let search = |mut found: Vec<Value>, value: Value| {
                let note = |part| found.extend(marks.lacks(part).then_some(part));
                match value.kind() {
                    Operand::Global(global) => self.for_each_mention(global, note),
                    _ => self.constant(value).into_iter().flat_map(|one| one.operands()).for_each(note),
                }
                found
            };
            let found: Vec<_> = wave.fold(Vec::new, search).collect();
            found.into_iter().flatten().for_each(|value| marks.mark(value));
        }

        let map = Renumbering {
            globals: closing_gaps(&marks.globals),
            constants: closing_gaps(&marks.constants),
            ..Renumbering::default()
        };
        retain_marked(&mut self.globals, &marks.globals);
        retain_marked(&mut self.constants, &marks.constants);
        retain_marked(&mut self.constant_types, &marks.constants);
        self.constants.values_mut().iter_mut().for_each(|constant| map.apply_to_constant(constant));
        self.globals.values_mut().par_iter_mut().for_each(|global| map.apply_to_global(global));
        for target in self.files.iter_mut().flat_map(|file| &mut file.global_targets) {
            *target = target.filter(|&global| marks.globals[global]).map(|global| map.globals.get(global));
        }
        self.by_name = OnceLock::new();
        self.is_as_written = false;
    }

    fn for_each_mention(&self, global: GlobalId, mut visit: impl FnMut(Value)) {
        match &self[global].kind {
            GlobalKind::Function(function) => {
                [function.personality, function.prefix, function.prologue].into_iter().flatten().for_each(&mut visit);
                function.copies.iter().copied().for_each(&mut visit);
                if let Some(body) = &function.body {
                    body.insts().for_each(|inst| body.for_each_operand(inst, &mut visit));
                    body.cases.iter().for_each(|case| visit(case.value));
                }
            }
            GlobalKind::Variable(variable) => variable.initializer.into_iter().for_each(visit),
            GlobalKind::Alias { target } | GlobalKind::IFunc { resolver: target } => visit(*target),
        }
    }
}

/// The id that each marked entry has once the others are gone.
fn closing_gaps<I: Id>(marks: &IdVec<I, bool>) -> IdMap<I> {
    let new_id =
        |kept: &mut usize, &is_marked: &bool| Some(I::new(std::mem::replace(kept, *kept + usize::from(is_marked))));
    marks.values().iter().scan(0, new_id).collect()
}

fn retain_marked<I: Id, T>(table: &mut IdVec<I, T>, marks: &IdVec<I, bool>) {
    let entries = take(table).into_values().into_iter().zip(marks.values());
    *table = entries.filter_map(|(entry, is_marked)| is_marked.then_some(entry)).collect();
}
