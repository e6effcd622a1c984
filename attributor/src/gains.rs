//! The facts that a module does not state yet, as attributes that LLVM accepts.

use std::fmt;

use attributor_ir::{
    Align, Attr, AttrEdits, AttrPosition, AttrSet, Captures, Dialect, GlobalId, IntRange, MemoryEffects,
    MemoryLocation, ModRef,
};
use rayon::prelude::*;

use crate::attributes::memory;
use crate::attributes::pointers::allowed_by;
use crate::attributes::values::{Aligned, Dereferenceable, Property};
use crate::program::Param;
use crate::{Facts, Kind};

/// One inferred attribute. Displays as LLVM 22 writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the attribute that it is named after")]
pub enum Fact {
    /// An attribute without arguments.
    Flag(Attr),
    Memory(MemoryEffects),
    Captures(Captures),
    Align(Align),
    Dereferenceable(u64),
    Range(IntRange),
}

impl Fact {
    fn add_to(self, attrs: &mut AttrSet) {
        match self {
            Self::Flag(attr) => attrs.insert(attr),
            Self::Memory(effects) => attrs.memory = Some(effects),
            Self::Captures(captures) => attrs.captures = Some(captures),
            Self::Align(align) => attrs.align = Some(align),
            Self::Dereferenceable(bytes) => attrs.dereferenceable = bytes,
            Self::Range(range) => attrs.range = Some(range),
        }
    }

    /// The attribute of a parameter through which memory is accessed in no other way than `access`.
    fn of_access(access: ModRef) -> Option<Self> {
        let attrs =
            [(ModRef::empty(), Attr::ReadNone), (ModRef::READ, Attr::ReadOnly), (ModRef::WRITE, Attr::WriteOnly)];
        attrs.into_iter().find(|&(allowed, _)| allowed == access).map(|(_, attr)| Self::Flag(attr))
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Flag(attr) => out.write_str(attr.keyword()),
            Self::Memory(effects) => effects.fmt(out),
            Self::Captures(captures) => captures.fmt(out),
            Self::Align(align) => write!(out, "align {}", align.bytes()),
            Self::Dereferenceable(bytes) => write!(out, "dereferenceable({bytes})"),
            Self::Range(IntRange { bits, start, end }) => {
                let [start, end] = [start, end].map(|bound| (bound << (128 - bits)).cast_signed() >> (128 - bits));
                write!(out, "range(i{bits} {start}, {end})")
            }
        }
    }
}

/// An attribute that is new at its position, or stronger than the written one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gain {
    /// Where on the function it goes.
    pub position: AttrPosition,
    /// The kind that found it.
    pub kind: Kind,
    /// The attribute.
    pub fact: Fact,
}

impl Facts<'_> {
    /// What inference adds to the attributes of `function`, as far as the module's dialect can say it.
    ///
    /// The function's own attributes come first, then the result's, then each parameter's.
    ///
    /// ```
    /// use attributor::{Config, Kind, infer};
    ///
    /// let module = attributor_ir::Module::parse("define i8 @seven() { ret i8 7 }")?;
    /// let gains = infer(&module, &Config::default().only([Kind::Range])).gains(module.global_named("seven").unwrap());
    /// assert_eq!(gains[0].fact.to_string(), "range(i8 7, 8)");
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn gains(&self, function: GlobalId) -> Vec<Gain> {
        let mut list = List { facts: self, function, position: AttrPosition::Function, gains: Vec::new() };
        // A body that may be replaced gains only what its written attributes imply.
        if self.ir.definition(function).is_some_and(|body| !body.is_opaque()) && !self.ir.config().reads_source {
            list.add_function();
            list.position = AttrPosition::Return;
            list.add_value();
            let returned = self.returned_argument(function);
            self.ir.params(function).for_each(|param| list.add_param(param, returned == Some(param.index)));
        }
        list.gains
    }

    /// Every function's gains, for [`Module::write`](attributor_ir::Module::write).
    pub fn edits(&self) -> AttrEdits {
        /// All functions' lists at once would add noticeably to the peak of memory.
        const BATCH: usize = 256;
        let functions: Vec<_> = self.ir.definitions().map(|definition| definition.id()).collect();
        let list = |batch: &[GlobalId]| batch.par_iter().map(|&each| (each, self.gains(each))).collect::<Vec<_>>();
        let mut edits = AttrEdits::new();
        // Each batch is listed while the one before it is added.
        let overlap = |listed, batch| rayon::join(|| add_gains(&mut edits, listed), || list(batch)).1;
        let last = functions.chunks(BATCH).fold(Vec::new(), overlap);
        add_gains(&mut edits, last);
        edits
    }
}

fn add_gains(edits: &mut AttrEdits, listed: Vec<(GlobalId, Vec<Gain>)>) {
    for (function, gains) in listed {
        for same_position in gains.chunk_by(|first, second| first.position == second.position) {
            let attrs = edits.at(function, same_position[0].position);
            same_position.iter().for_each(|gain| gain.fact.add_to(attrs));
        }
    }
}

/// One function's gains, and the position that is being listed.
struct List<'f, 'm> {
    facts: &'f Facts<'m>,
    function: GlobalId,
    position: AttrPosition,
    gains: Vec<Gain>,
}

impl<'m> List<'_, 'm> {
    fn add_function(&mut self) {
        let (facts, function) = (self.facts, self.function);
        self.add_flag(Kind::NoUnwind, Attr::NoUnwind, facts.is_nounwind(function));
        self.add_flag(Kind::NoReturn, Attr::NoReturn, facts.is_noreturn(function));
        self.add_flag(Kind::NoRecurse, Attr::NoRecurse, facts.is_norecurse(function));
        self.add_flag(Kind::NoSync, Attr::NoSync, facts.is_nosync(function));
        self.add_flag(Kind::NoFree, Attr::NoFree, facts.is_nofree(function));
        self.add_flag(Kind::WillReturn, Attr::WillReturn, facts.will_return(function));
        let mut effects = facts.memory(function);
        if self.is_old_dialect() {
            let both = effects.at(MemoryLocation::Other) | effects.at(MemoryLocation::Errno);
            effects = effects.with(MemoryLocation::Other, both).with(MemoryLocation::Errno, both);
        }
        self.add(Kind::Memory, Fact::Memory(effects), effects != memory::written(self.written()));
    }

    fn add_param(&mut self, param: Param, is_returned: bool) {
        self.position = param.position();
        let (facts, ir, written) = (self.facts, &self.facts.ir, self.written());
        self.add_flag(Kind::Returned, Attr::Returned, is_returned);
        if ir.is_pointer(ir.param_type(param)) && (ir.is_plain(param) || written.byval.is_some()) {
            let (captures, access) = (facts.captures(param), facts.access(param));
            if captures == Captures::NONE || !self.is_old_dialect() {
                let is_new = captures != written.captures.unwrap_or(Captures::ALL);
                self.add(Kind::Captures, Fact::Captures(captures), is_new);
            }
            if let Some(fact) = Fact::of_access(access) {
                self.add(Kind::Access, fact, access != allowed_by(written));
            }
            self.add_flag(Kind::NoFree, Attr::NoFree, !facts.is_nofree(param.function) && facts.is_never_freed(param));
        }
        // The alignment of an argument in memory is part of the calling convention.
        if ir.is_plain(param) && !written.has(Attr::ByRef) {
            self.add_value();
        }
    }

    fn add_value(&mut self) {
        let (facts, function, position, written) = (self.facts, self.function, self.position, self.written());
        self.add_flag(Kind::NoAlias, Attr::NoAlias, facts.is_noalias(function, position));
        self.add_flag(Kind::NonNull, Attr::NonNull, facts.is_nonnull(function, position));
        // Under the memory sanitiser, `noundef` is part of the calling convention.
        let is_sanitised = facts.ir.written(function, AttrPosition::Function).has(Attr::SanitizeMemory);
        self.add_flag(Kind::NoUndef, Attr::NoUndef, facts.is_noundef(function, position) && !is_sanitised);
        // The best amounts only say that there is no such value, or only null.
        let (align, bytes) = (facts.align(function, position), facts.dereferenceable(function, position));
        self.add(Kind::Align, Fact::Align(align), align > written.align.unwrap_or(Align::ONE) && align < Aligned::BEST);
        let is_more = bytes > written.dereferenceable && bytes < Dereferenceable::BEST.0;
        self.add(Kind::Dereferenceable, Fact::Dereferenceable(bytes), is_more);
        if let Some(range) = facts.range(function, position) {
            self.add(Kind::Range, Fact::Range(range), written.range != Some(range));
        }
    }

    fn add_flag(&mut self, kind: Kind, attr: Attr, holds: bool) {
        self.add(kind, Fact::Flag(attr), holds && !self.written().has(attr));
    }

    fn add(&mut self, kind: Kind, fact: Fact, is_new: bool) {
        if is_new && self.facts.ir.config().selects(kind) {
            self.gains.push(Gain { position: self.position, kind, fact });
        }
    }

    fn written(&self) -> &'m AttrSet {
        self.facts.ir.written(self.function, self.position)
    }

    fn is_old_dialect(&self) -> bool {
        self.facts.ir.module().dialect() == Dialect::Llvm19
    }
}
