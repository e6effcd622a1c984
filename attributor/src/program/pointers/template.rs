//! What a function does with addresses, as rules over numbered variables.
//!
//! A variable stands for one word of a value, of whatever type, since addresses travel through integers too. The solver
//! gives each instance of the function its own set for each variable, and they all share the template.

use std::ops::Range;
use std::sync::Arc;

use attributor_ir::{GlobalId, Id, IdRange, IdVec, InstId, Operand, TypeId, Value, define_id};
use fixedbitset::FixedBitSet;

use super::Offsets;
use super::declared::Members;
use super::sets::Flags;

define_id! {
    pub(super) struct Var;
}

impl Var {
    /// Never holds anything.
    pub const NOTHING: Self = Self(0);
    /// Holds just [`Flags::NUMBER`].
    pub const NUMBER: Self = Self(1);
    /// Holds just [`Flags::FOREIGN`].
    pub const FOREIGN: Self = Self(2);
    /// What flows into it escapes.
    pub const OUTSIDE: Self = Self(3);
    /// The four above are the same in every instance.
    pub const SHARED: usize = 4;

    pub const fn number(self) -> u32 {
        self.0
    }

    pub fn is_shared(self) -> bool {
        self.index() < Self::SHARED
    }
}

/// The variables of one value, lowest address first. A value that is too large has one for all its words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Words {
    pub first: Var,
    pub count: u32,
}

impl Words {
    pub const NONE: Self = Self { first: Var::NOTHING, count: 0 };

    pub fn vars(self) -> IdRange<Var> {
        IdRange::new(self.first.index()..self.first.index() + self.count as usize)
    }

    /// The variable of the word at `index`.
    pub fn at(self, index: u32) -> Var {
        Var::new(self.first.index() + index.min(self.count.saturating_sub(1)) as usize)
    }
}

impl From<Var> for Words {
    fn from(first: Var) -> Self {
        Self { first, count: 1 }
    }
}

/// Pointer arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Step {
    /// Where it leads if every index is 0.
    pub start: Offsets,
    /// What the index with the smallest elements adds.
    pub index: Offsets,
    /// What the others add.
    pub outer: Offsets,
}

impl Step {
    pub const NONE: Self = Self { start: Offsets::ZERO, index: Offsets::ZERO, outer: Offsets::ZERO };
    /// To any byte of something of unknown length.
    pub const ONWARDS: Self = Self { index: Offsets::FORWARD, ..Self::NONE };
    pub const ANYWHERE: Self = Self { start: Offsets::ANY, ..Self::NONE };

    pub fn by(offsets: Offsets) -> Self {
        match offsets.exact() {
            Some(_) => Self { start: offsets, ..Self::NONE },
            None => Self { index: offsets, ..Self::NONE },
        }
    }

    pub fn then(self, next: Self) -> Self {
        // What follows a byte offset, as in `buffer[length - 1]` or a member of a virtual base, starts no array.
        if self.index.stride() == 1 {
            return Self { index: self.index.plus(next.total()), ..self };
        }
        let (start, outer) = (self.start.plus(next.start), self.outer.plus(next.outer));
        let mut indexes = [self.index, next.index];
        indexes.sort_by_key(|index| (index.stride() == 0, index.stride()));
        let [fine, coarse] = indexes;
        match fine.stride() == coarse.stride() {
            true => Self { start, index: fine.plus(coarse), outer },
            false => Self { start, index: fine, outer: outer.plus(coarse) },
        }
    }

    pub fn total(self) -> Offsets {
        self.start.plus(self.index).plus(self.outer)
    }
}

/// What happens to a set on its way from one variable to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Change {
    None,
    Step(Step),
    /// Integer arithmetic: the objects stay, and the offsets are lost.
    Blur,
    /// As [`Change::Blur`], but it may put a pointer together from its pieces.
    Repack,
    /// `inttoptr`.
    ToPointer,
    /// As [`Change::ToPointer`], but a mere number stays one.
    Reveal,
    /// A pointer is read as a number. Functions pass, and other objects are [set aside](Rule::SetAside).
    ToNumber,
    /// As [`Change::ToNumber`], but functions do not pass either.
    Forget,
    /// A pointer is among the bytes after a buffer that is read. Functions pass, and all else is a number.
    Spill,
    /// Past a barrier that only the source language sets. Programs bend its rules, so functions still pass.
    AgainstTheRules,
}

/// What an access's `!tbaa` tag says that it moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Tag {
    Anything,
    Pointer,
    Number,
    /// What a copy makes of a pointer. It may then be read as anything.
    CopiedPointer,
}

/// How memory is reached through a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Access {
    pub step: Step,
    /// In bytes; unknown for a copy of variable length.
    pub size: Option<u32>,
    pub tag: Tag,
    /// Whether its type is a pointer, which shows that it is not to plain data.
    pub is_of_a_pointer: bool,
    /// The flags of a pointer through which it is to foreign memory.
    pub foreign_if: Flags,
    /// What it reads there.
    pub foreign_value: Flags,
}

impl Access {
    /// To any of the bytes that `step` leads to.
    pub fn of_bytes(step: Step) -> Self {
        Self {
            step,
            size: Some(1),
            tag: Tag::Anything,
            is_of_a_pointer: false,
            foreign_if: Flags::FOREIGN | Flags::RELATIVE | Flags::NUMBER | Flags::ODD,
            foreign_value: Flags::FOREIGN,
        }
    }

    /// What it reads through a pointer that has `flags`.
    pub fn value_without_an_object(self, flags: Flags) -> Flags {
        if flags.intersects(self.foreign_if) { self.foreign_value } else { flags & (Flags::NUMBER | Flags::STRAY) }
    }
}

define_id! {
    /// An object that each instance has its own of.
    pub(super) struct LocalId;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Local {
    /// An `alloca`, and its type unless it has a count.
    Stack(InstId, Option<TypeId>),
    /// What a library function allocates; at no instruction if it is called through a pointer.
    Heap(Option<InstId>),
    /// The arguments after the fixed ones.
    VariadicTail,
    /// The bytes that a copy has read and not yet written.
    InTransit(Option<InstId>),
}

/// What a variable holds from the start.
#[derive(Clone, Copy, Debug)]
pub(super) enum Seed {
    Flags(Flags),
    Global(GlobalId, Offsets),
    Local(LocalId),
}

/// What is done with whatever a variable holds.
#[derive(Clone, Copy, Debug)]
pub(super) enum Rule {
    Flow {
        to: Var,
        change: Change,
    },
    Load {
        to: Var,
        access: Access,
    },
    Store {
        value: Var,
        access: Access,
    },
    CopyFrom {
        buffer: LocalId,
        access: Access,
    },
    CopyTo {
        buffer: LocalId,
        access: Access,
    },
    /// It is the callee of the call with this index.
    Call(u32),
    /// If it is a new object, that is used as the structure with this index.
    Declare(u32),
    /// Its addresses are not followed into a [`Flags::DISTANCE`] from `origin`. If any such number is ever used as a
    /// pointer, their objects escape, but for those that adding `origin` brings back. With an origin, functions are
    /// followed all the same.
    SetAside {
        origin: Option<Var>,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Call {
    /// Absent in the model of a library function.
    pub inst: Option<InstId>,
    pub callee: Callee,
    pub signature: TypeId,
    /// Its part of [`Template::args`]: each word of the fixed arguments, then the variadic ones.
    pub args: Range<u32>,
    pub result: Words,
    /// Whether each argument is a word in a core register, so that a callee of another type finds them in order.
    pub is_simple: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Callee {
    Direct(GlobalId),
    Through(Var),
}

#[derive(Debug, Default)]
pub(super) struct Template {
    /// For each variable, the value that it is a word of.
    pub values: IdVec<Var, Option<Value>>,
    /// The variables of each instruction that has any.
    pub results: IdVec<InstId, Words>,
    /// The words of all parameters, which are the first variables after the shared ones.
    pub param_words: u32,
    pub result: Vec<Var>,
    pub returns_a_pointer: bool,
    pub seeds: Vec<(Var, Seed)>,
    /// In the order of their variables, each with the instruction that it stands for.
    pub rules: Vec<(Var, Rule, Option<InstId>)>,
    /// Where each variable's rules start, and then their number.
    pub rule_starts: Vec<u32>,
    /// In the order of their instructions.
    pub calls: Vec<Call>,
    pub args: Vec<Var>,
    pub locals: IdVec<LocalId, Local>,
    pub structures: Vec<Arc<Members>>,
    pub variadic_tail: Option<LocalId>,
    /// Whether the language forbids the use of an integer that was never a pointer as one.
    pub is_rust: bool,
}

impl Template {
    pub fn params(&self) -> IdRange<Var> {
        IdRange::new(Var::SHARED..Var::SHARED + self.param_words as usize)
    }

    /// Prepares for [`Template::rules_of`], once all rules are there.
    pub fn index_rules(&mut self) {
        // An object's type must be known before any access.
        self.rules.sort_by_key(|&(var, rule, _)| (var, !matches!(rule, Rule::Declare(_))));
        let mut starts = vec![0; self.values.len() + 1];
        self.rules.iter().for_each(|(var, ..)| starts[var.index() + 1] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        self.rule_starts = starts;
    }

    pub fn rules_of(&self, var: Var) -> &[(Var, Rule, Option<InstId>)] {
        &self.rules[self.rule_starts[var.index()] as usize..self.rule_starts[var.index() + 1] as usize]
    }

    /// The variables of an instruction or an argument.
    pub fn words_of(&self, value: Value) -> Option<Words> {
        if let Operand::Inst(inst) = value.kind() {
            return self.results.values().get(inst.index()).copied();
        }
        let mut vars = self.params().filter(|&var| self.values[var] == Some(value));
        Some(Words { first: vars.next()?, count: 1 + vars.count() as u32 })
    }

    pub fn args_of(&self, call: &Call) -> &[Var] {
        &self.args[call.args.start as usize..call.args.end as usize]
    }

    /// The variables that `sources` flow into, or that are loaded through those.
    pub fn derived_from(&self, sources: impl IntoIterator<Item = Var>) -> FixedBitSet {
        let mut derived = FixedBitSet::with_capacity(self.values.len());
        let mut pending: Vec<_> = sources.into_iter().collect();
        while let Some(var) = pending.pop() {
            if !var.is_shared() && !derived.put(var.index()) {
                pending.extend(self.rules_of(var).iter().filter_map(|(_, rule, _)| match *rule {
                    Rule::Flow { to, .. } | Rule::Load { to, .. } => Some(to),
                    _ => None,
                }));
            }
        }
        derived
    }

    /// The position in [`Template::calls`] of the call that `inst` makes.
    pub fn call_at(&self, inst: InstId) -> Option<usize> {
        self.calls.binary_search_by_key(&Some(inst), |call| call.inst).ok()
    }

    /// What an instance costs.
    pub fn size(&self) -> usize {
        self.values.len() + self.rules.len() + self.args.len() + self.calls.len()
    }
}
