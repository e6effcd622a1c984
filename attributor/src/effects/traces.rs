//! Where a source of an effect may have been inlined and left no trace of its name.
//!
//! Line tables name each inlined call, but a function may have none, and instructions that the optimiser has merged
//! keep only what their places have in common. Such code is in doubt if the body of a source was at hand:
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
    Attr, AttrPosition, Binding, BlockId, Body, FileId, GlobalId, IdVec, Inlining, InstId, Linkage, Module, Operand,
};
use rustc_hash::FxHashMap;

use super::footprint::{self, Footprint, Touch};
use super::graph;
use super::history::{History, callee_of, is_rust_symbol};
use super::roles::{Mention, Named};
use super::rules::Effect;
use super::subjects::{SubjectId, Subjects};
use crate::{Facts, names};

/// Why a function may hold a source that cannot be seen.
pub(super) struct Doubt {
    /// A phrase that ends in the remedy. All functions with the same doubt share it.
    pub description: String,
    pub site: Option<InstId>,
}

/// A source whose body was at hand.
#[derive(Clone)]
struct Suspect {
    name: String,
    kind: SuspectKind,
    /// What its code is known to touch.
    footprint: Footprint,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SuspectKind {
    /// The file still defines it.
    Defined(GlobalId),
    /// One of the user's, which the exact name shows to have been inlined or to be inline.
    Named,
    /// Any that a wildcard of the user's may have matched, so that its footprint may be larger.
    Wildcard,
    /// The user has named sources, and none is to be found.
    Missing,
    /// It keeps state in a variable, or asks code of another language.
    RustAllocator,
    LibraryReplacement,
}

pub(super) struct Tracer<'a, 'm> {
    pub facts: &'a Facts<'m>,
    pub subjects: &'a Subjects<'m>,
    pub histories: &'a IdVec<FileId, History>,
    pub effect: &'a Effect,
    pub mentions: &'a IdVec<SubjectId, Mention>,
    /// The user's names for sources.
    pub patterns: &'a [String],
}

impl Tracer<'_, '_> {
    /// The doubt about each function, if any.
    pub fn doubts(&self) -> IdVec<GlobalId, Option<Doubt>> {
        let suspects = self.suspects();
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

    fn suspects(&self) -> IdVec<FileId, Vec<Suspect>> {
        let (module, inlined) = (self.module(), self.inlined_footprints());
        let mut suspects: IdVec<FileId, Vec<Suspect>> = module.files().map(|_| Vec::new()).collect();
        let mut defines_allocator = IdVec::filled(false, suspects.len());
        for source in module.globals().filter(|&global| self.is_source(global) && module.body(global).is_some()) {
            let (file, name) = (module.file_with(source), names::display(module, source));
            if is_rust_symbol(module, source) {
                defines_allocator[file] |= name.contains("__rust_");
            } else if self.is_inlinable(source) && !self.starts_with_a_source(source) {
                let mut footprint = self.footprint_of(source);
                footprint.retain(|touch| matches!(touch, Touch::Fixed(_)));
                suspects[file].push(Suspect { name, kind: SuspectKind::Defined(source), footprint });
            }
        }
        let [in_any_file, where_bodies_travel] = [false, true].map(|travel| self.users_suspects(&inlined, travel));
        let is_state = |touch: &Touch| matches!(*touch, Touch::Fixed(address) if footprint::is_state(module, address));
        let state: Footprint = inlined.values().flatten().copied().filter(is_state).collect();
        for (file, history) in self.histories.iter() {
            let of_user = if history.is_merged || history.is_rust { &where_bodies_travel } else { &in_any_file };
            suspects[file].extend_from_slice(of_user);
            let has_allocator = history.is_merged || defines_allocator[file] || !history.calls_other_crates;
            let (name, kind) = match (self.effect, history.is_rust) {
                (Effect::Alloc, true) if has_allocator => ("the global allocator", SuspectKind::RustAllocator),
                (Effect::Panic | Effect::Alloc | Effect::Block, false) if history.is_merged => {
                    ("a replacement for a library function", SuspectKind::LibraryReplacement)
                }
                _ => continue,
            };
            suspects[file].push(Suspect { name: name.into(), kind, footprint: state.clone() });
        }
        suspects
    }

    /// The user's sources whose bodies may have been in a file that does not define them.
    fn users_suspects(&self, inlined: &FxHashMap<SubjectId, Footprint>, bodies_travel: bool) -> Vec<Suspect> {
        let (module, subjects) = (self.module(), self.subjects);
        let found: Vec<_> = self.patterns.iter().map(|pattern| subjects.behind(pattern)).collect();
        let is_missing = |pattern: &String| subjects.perhaps_named_by(pattern).is_empty();
        if !self.patterns.is_empty() && found.iter().all(Vec::is_empty) && self.patterns.iter().all(is_missing) {
            let name = self.patterns.join(" or ");
            return vec![Suspect { name, kind: SuspectKind::Missing, footprint: Footprint::default() }];
        }
        let stays_put = |function: GlobalId| {
            let has_one_home = module[function].linkage == Linkage::External && !self.has(function, Attr::InlineHint);
            self.has(function, Attr::NoInline) || has_one_home && !bodies_travel
        };
        let suspect = |(pattern, found): (&String, &Vec<SubjectId>)| {
            let is_open_ended = found.is_empty() || subjects.names.is_wildcard(pattern);
            let may_move = |&&it: &&SubjectId| self.is_source(it) && !subjects.as_global(it).is_some_and(stays_put);
            let moving: Vec<_> = found.iter().filter(may_move).collect();
            let of_bodies =
                moving.iter().filter_map(|&&it| subjects.as_global(it)).flat_map(|it| self.footprint_of(it));
            let footprint =
                of_bodies.chain(moving.iter().filter_map(|it| inlined.get(it)).flatten().copied()).collect();
            let kind = if is_open_ended { SuspectKind::Wildcard } else { SuspectKind::Named };
            (is_open_ended || !moving.is_empty()).then(|| Suspect { name: pattern.clone(), kind, footprint })
        };
        self.patterns.iter().zip(&found).filter_map(suspect).collect()
    }

    fn is_inlinable(&self, function: GlobalId) -> bool {
        !self.has(function, Attr::NoInline) && self.module().binding(function) != Binding::Interposable
    }

    /// Whether each inlined copy of `function` still calls some source.
    fn starts_with_a_source(&self, function: GlobalId) -> bool {
        let Some(body) = self.module().body(function) else { return false };
        let mut callees = body.insts_of(BlockId::ENTRY).filter_map(|inst| callee_of(body, inst));
        callees.any(|callee| self.is_source(callee) && self.module().body(callee).is_none())
    }

    /// That of `source`, and of the functions that may be inlined with it.
    fn footprint_of(&self, source: GlobalId) -> Footprint {
        let (module, mut footprint, mut pending) = (self.module(), Footprint::default(), vec![source]);
        while let Some(function) = pending.pop() {
            let Some(body) = module.body(function).filter(|_| self.is_inlinable(function)) else { continue };
            for touch in body.insts().filter_map(|inst| Touch::of(module, body, inst)) {
                if let (true, Touch::Fixed(value)) = (footprint.insert(touch), touch)
                    && let Operand::Global(callee) = value.kind()
                {
                    pending.push(callee);
                }
            }
        }
        footprint
    }

    /// What the inlined copies of each source touch.
    fn inlined_footprints(&self) -> FxHashMap<SubjectId, Footprint> {
        let mut footprints = FxHashMap::<_, Footprint>::default();
        for (host, inlining) in self.subjects.inlinings.iter() {
            let (Some(body), Some(inlining)) = (self.module().body(host), inlining) else { continue };
            let callees: IdVec<_, _> = inlining.calls.values().iter().map(|it| self.subjects.callee_of(it)).collect();
            let has_sources = callees.values().iter().any(|&callee| self.is_source(callee));
            for inst in body.insts().filter(|_| has_sources) {
                let Some(touch) = Touch::of(self.module(), body, inst) else { continue };
                for source in inlining.calls_around(inst).map(|call| callees[call]).filter(|&it| self.is_source(it)) {
                    footprints.entry(source).or_default().insert(touch);
                }
            }
        }
        footprints
    }

    fn doubt(&self, function: GlobalId, body: &Body, suspect: &Suspect) -> Option<Doubt> {
        let is_traceable = match suspect.kind {
            SuspectKind::Defined(source) => self.module().subprogram(source).is_some(),
            _ => true,
        };
        let inlining = self.subjects.inlinings[function].as_ref().filter(|_| is_traceable);
        // Only `always_inline` functions get into unoptimised code, and they keep their names if it has line tables.
        let is_spared = match suspect.kind {
            SuspectKind::Defined(source) => !self.has(source, Attr::AlwaysInline) || inlining.is_some(),
            SuspectKind::Missing => inlining.is_some(),
            _ => true,
        };
        match inlining {
            _ if is_spared && self.has(function, Attr::OptNone) => None,
            Some(inlining) => self.doubt_about_merged_code(function, body, inlining, suspect),
            None => self.doubt_without_line_tables(function, body, suspect),
        }
    }

    fn live<'b>(&'b self, function: GlobalId, body: &'b Body) -> impl Iterator<Item = InstId> + 'b {
        body.insts().filter(move |&inst| self.facts.is_live(function, inst))
    }

    fn doubt_without_line_tables(&self, function: GlobalId, body: &Body, suspect: &Suspect) -> Option<Doubt> {
        let (module, file) = (self.module(), self.module().file_with(function));
        let is_foreign = |callee| module.body(callee).is_some() && !self.histories[module.file_with(callee)].is_rust;
        let may_allocate = |inst| {
            let mut mentions_state = false;
            body.for_each_operand(inst, |operand| mentions_state |= footprint::is_state(module, operand));
            mentions_state || callee_of(body, inst).is_some_and(is_foreign)
        };
        if suspect.kind == SuspectKind::RustAllocator && !self.live(function, body).any(may_allocate) {
            return None;
        }
        let flag = if self.histories[file].is_rust { "-Cdebuginfo=line-tables-only" } else { "-g" };
        let (file, name) = (module.file_name(file), &suspect.name);
        let description =
            format!("{file}, which has no line tables to show where {name} was inlined; compile it with {flag}");
        Some(Doubt { description, site: None })
    }

    fn doubt_about_merged_code(
        &self,
        function: GlobalId,
        body: &Body,
        inlining: &Inlining<'_>,
        suspect: &Suspect,
    ) -> Option<Doubt> {
        let (module, name) = (self.module(), &suspect.name);
        let is_stray = |&inst: &InstId| {
            let Some(touch) = Touch::of(module, body, inst) else { return false };
            let (is_merged, fits) = (!inlining.origins[inst].is_exact, suspect.footprint.contains(&touch));
            // All that a macro expands to has one place, which merging then keeps.
            let may_be_merged = || is_merged || footprint::takes_a_choice(body, inst);
            match suspect.kind {
                SuspectKind::Missing => true,
                SuspectKind::Wildcard => is_merged || fits && may_be_merged(),
                SuspectKind::Named => fits && (is_merged || matches!(touch, Touch::Fixed(_)) && may_be_merged()),
                SuspectKind::Defined(_) | SuspectKind::RustAllocator | SuspectKind::LibraryReplacement => {
                    is_merged && fits
                }
            }
        };
        let site = self.live(function, body).find(is_stray)?;
        let description = match suspect.kind {
            SuspectKind::Missing => {
                format!("optimised code, in which {name} may have lost its name; compile without optimisation")
            }
            _ => format!(
                "merged code in {}, which may come from {name}; make that noinline, or compile without optimisation",
                names::display(module, function)
            ),
        };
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
        let description = format!("{name}, which never returns and may have been merged with a panic");
        Some(Doubt { description, site: None })
    }
}
