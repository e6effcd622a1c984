//! Where a source of an effect may have been inlined and left no trace of its name.
//!
//! Line tables name each inlined call, but a function may have none, and an instruction that was merged or moved loses
//! its line. Such code is in doubt if the body of a source was at hand when it was optimised:
//!
//! | Source | At hand |
//! | --- | --- |
//! | Any that the same file defines | Unless it is `noinline` or weak |
//! | A user's | Always, since a `static` or inline function vanishes; unless its exact name shows that it is neither |
//! | The C library's | Also in a file that link-time optimisation has made |
//! | Rust's allocator | Unless the file still calls other crates, and does not define it |
//!
//! Rust's other sources end in a call that is never inlined.

use attributor_ir::{
    Attr, AttrPosition, Binding, BlockId, Body, Constant, FileId, GlobalId, GlobalKind, IdVec, InlinedId, Inlining,
    InstId, Linkage, Module, Op, Operand, Value,
};
use rustc_hash::FxHashSet;

use super::graph::{self, Graph, Part};
use super::roles::{Mention, Named};
use super::rules::{Effect, Rules};
use super::subjects::{SubjectId, Subjects};
use crate::Facts;
use crate::names;

/// Why a function may hold a source that cannot be seen.
pub(super) struct Doubt {
    /// A phrase that ends in the remedy. All functions with the same doubt share it.
    pub description: String,
    pub site: Option<InstId>,
}

/// What is known of how one file was made.
#[derive(Default)]
pub(super) struct History {
    is_rust: bool,
    /// Whether it has had the bodies of other files at hand.
    is_merged: bool,
    calls_other_crates: bool,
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

fn is_rust_symbol(module: &Module, global: GlobalId) -> bool {
    let symbol = module[global].name.to_string();
    symbol.trim_start_matches('_').starts_with("rust_") || names::demangle_rust(&symbol).is_some()
}

fn callee_of(body: &Body, inst: InstId) -> Option<GlobalId> {
    if let Operand::Global(callee) = body[body[inst].op.call()?].callee.kind() { Some(callee) } else { None }
}

/// A source whose body was at hand.
struct Suspect {
    name: String,
    /// The variables that its code writes and the functions that it calls, if those are known.
    footprint: Option<FxHashSet<Value>>,
    /// Whether its code carries its name, wherever there are line tables.
    is_traceable: bool,
    /// Whether it is known to keep state in a variable.
    has_state: bool,
}

impl Suspect {
    fn unseen(name: &str) -> Self {
        Self { name: name.into(), footprint: None, is_traceable: true, has_state: false }
    }
}

pub(super) struct Tracer<'a, 'm> {
    pub facts: &'a Facts<'m>,
    pub subjects: &'a Subjects<'m>,
    pub histories: &'a IdVec<FileId, History>,
    pub graph: &'a Graph,
    pub effect: &'a Effect,
    pub mentions: &'a IdVec<SubjectId, Mention>,
}

impl Tracer<'_, '_> {
    /// The doubt about each function, if any.
    pub fn doubts(&self, rules: &Rules) -> IdVec<GlobalId, Option<Doubt>> {
        let suspects = self.suspects(rules);
        let doubt = |function| {
            let (body, file) = (graph::readable(self.facts, function)?.body(), self.module().file_with(function));
            let by_suspects = suspects[file].iter().find_map(|suspect| self.doubt(function, body, suspect));
            by_suspects.or_else(|| self.may_be_merged_with_a_panic(function, body))
        };
        self.module().globals().map(doubt).collect()
    }

    fn module(&self) -> &Module {
        self.facts.program().module()
    }

    fn has(&self, function: GlobalId, attr: Attr) -> bool {
        self.facts.program().written(function, AttrPosition::Function).has(attr)
    }

    fn is_source(&self, subject: impl Into<SubjectId>) -> bool {
        self.mentions[subject.into()].verdict == Some(Named::Source)
    }

    fn suspects(&self, rules: &Rules) -> IdVec<FileId, Vec<Suspect>> {
        let module = self.module();
        let mut suspects: IdVec<FileId, Vec<Suspect>> = module.files().map(|_| Vec::new()).collect();
        let mut defines_allocator = IdVec::filled(false, suspects.len());
        for source in module.globals().filter(|&global| self.is_source(global) && module.body(global).is_some()) {
            let file = module.file_with(source);
            if is_rust_symbol(module, source) {
                defines_allocator[file] |= names::display(module, source).contains("__rust_");
            } else if self.is_inlinable(source) && !self.starts_with_a_source(source) {
                suspects[file].push(Suspect {
                    footprint: Some(self.footprint_of(source)),
                    is_traceable: module.subprogram(source).is_some(),
                    ..Suspect::unseen(&names::display(module, source))
                });
            }
        }
        let patterns = rules.sources_of(self.effect);
        let unseen = |travels| patterns.iter().find(|pattern| self.may_have_vanished(pattern, travels));
        let [in_any_file, where_bodies_travel] = [false, true].map(unseen);
        let allocator_footprint =
            if *self.effect == Effect::Alloc { self.inlined_writes() } else { FxHashSet::default() };
        for (file, history) in self.histories.iter() {
            let pattern = if history.is_merged || history.is_rust { where_bodies_travel } else { in_any_file };
            suspects[file].extend(pattern.map(|pattern| Suspect::unseen(pattern)));
            let has_allocator = history.is_merged || defines_allocator[file] || !history.calls_other_crates;
            let (name, footprint, has_state) = match (self.effect, history.is_rust) {
                (Effect::Alloc, true) if has_allocator => ("the global allocator", allocator_footprint.clone(), true),
                (Effect::Panic | Effect::Alloc | Effect::Block, false) if history.is_merged => {
                    ("a replacement for a library function", FxHashSet::default(), false)
                }
                _ => continue,
            };
            suspects[file].push(Suspect { footprint: Some(footprint), has_state, ..Suspect::unseen(name) });
        }
        suspects
    }

    fn is_inlinable(&self, function: GlobalId) -> bool {
        !self.has(function, Attr::NoInline) && self.module().binding(function) != Binding::Interposable
    }

    /// Whether each inlined copy of `function` still calls some source.
    fn starts_with_a_source(&self, function: GlobalId) -> bool {
        let calls_one = |body: &Body| {
            body.insts_of(BlockId::ENTRY)
                .filter_map(|inst| callee_of(body, inst))
                .any(|callee| self.is_source(callee) && self.module().body(callee).is_none())
        };
        self.module().body(function).is_some_and(calls_one)
    }

    /// Whether `pattern` may name a function whose body was in a file that no longer defines it.
    fn may_have_vanished(&self, pattern: &str, bodies_travel: bool) -> bool {
        let module = self.module();
        let stays_put = |function: GlobalId| {
            let has_one_home = module[function].linkage == Linkage::External && !self.has(function, Attr::InlineHint);
            self.has(function, Attr::NoInline) || has_one_home && !bodies_travel
        };
        let found = self.subjects.behind(pattern);
        let mut sources = found.iter().filter(|&&subject| self.is_source(subject));
        found.is_empty()
            || self.subjects.names.is_wildcard(pattern)
            || sources.any(|&subject| !self.subjects.as_global(subject).is_some_and(stays_put))
    }

    /// What `source` and the functions that may be inlined with it write and call.
    fn footprint_of(&self, source: GlobalId) -> FxHashSet<Value> {
        let (mut footprint, mut pending) = (FxHashSet::default(), vec![source]);
        while let Some(body) = pending.pop().and_then(|function| self.module().body(function)) {
            for target in body.insts().filter_map(|inst| self.target_of(body, inst)) {
                if let (true, Operand::Global(callee)) = (footprint.insert(target), target.kind()) {
                    pending
                        .extend((self.module().body(callee).is_some() && self.is_inlinable(callee)).then_some(callee));
                }
            }
        }
        footprint.retain(|target| matches!(target.kind(), Operand::Global(_) | Operand::Const(_)));
        footprint
    }

    /// The variables that the inlined sources write.
    fn inlined_writes(&self) -> FxHashSet<Value> {
        let sources = self.graph.values().iter().filter(|node| self.is_source(node.subject));
        let parts =
            sources.filter_map(|it| if let Part::Inlined { id, .. } = it.part { Some((it.host, id)) } else { None });
        let parts: FxHashSet<(GlobalId, InlinedId)> = parts.collect();
        let mut writes = FxHashSet::default();
        for host in parts.iter().map(|&(host, _)| host).collect::<FxHashSet<_>>() {
            let (Some(body), Some(inlining)) = (self.module().body(host), &self.subjects.inlinings[host]) else {
                continue;
            };
            let is_of_source = |&inst: &InstId| calls_around(inlining, inst).any(|call| parts.contains(&(host, call)));
            let targets = body.insts().filter(is_of_source).filter_map(|inst| self.target_of(body, inst));
            writes.extend(targets.filter(|&target| self.is_state(target, 0)));
        }
        writes
    }

    fn doubt(&self, function: GlobalId, body: &Body, suspect: &Suspect) -> Option<Doubt> {
        let (module, name) = (self.module(), &suspect.name);
        let (file, mut live) =
            (module.file_with(function), body.insts().filter(|&inst| self.facts.is_live(function, inst)));
        let Some(inlining) = self.subjects.inlinings[function].as_ref().filter(|_| suspect.is_traceable) else {
            let mentions_state = |inst| {
                let mut mentions = false;
                body.for_each_operand(inst, |operand| mentions |= self.is_state(operand, 0));
                mentions
            };
            let flag = if self.histories[file].is_rust { "-Cdebuginfo=line-tables-only" } else { "-g" };
            let description = format!(
                "{}, which has no line tables to show where {name} was inlined; compile it with {flag}",
                module.file_name(file)
            );
            return (!suspect.has_state || live.any(mentions_state)).then_some(Doubt { description, site: None });
        };
        let may_be_of_suspect = |target| suspect.footprint.as_ref().is_none_or(|footprint| footprint.contains(&target));
        let is_stray = |&inst: &InstId| {
            !inlining.origins[inst].is_exact && self.target_of(body, inst).is_some_and(may_be_of_suspect)
        };
        let site = live.find(is_stray)?;
        let description = format!(
            "merged code in {}, which may come from {name}; make that noinline, or compile without optimisation",
            names::display(module, function)
        );
        Some(Doubt { description, site: Some(site) })
    }

    /// Link-time optimisation gives identical functions one name, and a panic that only halts is like any other halt.
    fn may_be_merged_with_a_panic(&self, function: GlobalId, body: &Body) -> Option<Doubt> {
        let history = &self.histories[self.module().file_with(function)];
        let is_like_one = *self.effect == Effect::Panic
            && history.is_rust
            && history.is_merged
            && [Attr::Cold, Attr::NoInline, Attr::NoReturn].into_iter().all(|attr| self.has(function, attr))
            && !body.insts().filter_map(|inst| callee_of(body, inst)).any(|callee| self.has(callee, Attr::NoReturn));
        let name = names::display(self.module(), is_like_one.then_some(function)?);
        Some(Doubt {
            description: format!("{name}, which never returns and may have been merged with a panic"),
            site: None,
        })
    }

    /// What `inst` calls, or the address that it writes through, without its offsets. Locals do not count.
    fn target_of(&self, body: &Body, inst: InstId) -> Option<Value> {
        let mut address = match body[inst].op {
            Op::Store { ptr, .. } | Op::AtomicRmw { ptr, .. } | Op::CmpXchg { ptr, .. } => ptr,
            ref op => {
                let callee = body[op.call()?].callee;
                return self.module().intrinsic(callee).is_none().then_some(callee);
            }
        };
        // Unreachable code may be circular.
        for _ in 0..MOST_OFFSETS {
            address = match (address.kind(), self.module().constant(address)) {
                (Operand::Inst(inst), _) if let Op::Gep { base, .. } = body[inst].op => base,
                (Operand::Inst(inst), _) if let Op::Alloca { .. } = body[inst].op => return None,
                (_, Some(&Constant::Gep { base, .. })) => base,
                _ => break,
            };
        }
        Some(address)
    }

    /// Whether the constant `value` leads to memory that can change.
    fn is_state(&self, value: Value, depth: usize) -> bool {
        let leads_there = |inner| depth < MOST_INDIRECTIONS && self.is_state(inner, depth + 1);
        match (value.kind(), self.module().constant(value)) {
            (Operand::Global(global), _) => match &self.module()[global].kind {
                GlobalKind::Variable(variable) => {
                    !variable.is_constant || variable.initializer.is_some_and(leads_there)
                }
                _ => false,
            },
            // A small number as an address is Rust's dangling pointer.
            (_, Some(&Constant::Cast { value, .. }))
                if let Some(&Constant::Int(address)) = self.module().constant(value) =>
            {
                address > LARGEST_ALIGNMENT
            }
            (_, Some(constant)) => constant.operands().any(leads_there),
            (_, None) => false,
        }
    }
}

const MOST_OFFSETS: usize = 16;
const MOST_INDIRECTIONS: usize = 4;
const LARGEST_ALIGNMENT: u128 = 4096;

fn calls_around(inlining: &Inlining<'_>, inst: InstId) -> impl Iterator<Item = InlinedId> {
    std::iter::successors(inlining.origins[inst].within, |&call| inlining.calls[call].within)
}
