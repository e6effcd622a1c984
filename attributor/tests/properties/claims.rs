//! A plain copy of everything that was inferred about a global, to check, compare and corrupt.

use attributor::Facts;
use attributor::attributes::{Literal, Live};
use attributor::engine::Lattice;
use attributor::program::Param;
use attributor_ir::{AttrPosition, ByteSet, Captures, GlobalId, Id, InstId, MemoryEffects, ModRef, Module};

use crate::memory::{Value, object_of};
use crate::pointers::PointerClaims;

#[derive(Clone, Debug, PartialEq)]
pub struct Claims {
    pub nounwind: bool,
    pub noreturn: bool,
    pub norecurse: bool,
    pub nosync: bool,
    pub nofree: bool,
    pub willreturn: bool,
    pub memory: MemoryEffects,
    pub returned: Option<u32>,
    pub result: ValueClaims,
    pub params: Vec<ParamClaims>,
    pub insts: Vec<InstClaims>,
    /// Of a variable.
    pub never_written: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct InstClaims {
    pub is_dead: bool,
    pub constant: Option<Known>,
    pub never_read: bool,
    /// The names of a call's targets, sorted.
    pub targets: Option<Vec<String>>,
    /// Empty until [`Claims::add_pointers`].
    pub pointers: Vec<PointerClaims>,
}

/// A number, or an offset from a global. It goes by name, so that modules in different orders can be compared.
#[derive(Clone, Debug, PartialEq)]
pub struct Known(pub Option<String>, pub i32);

impl Known {
    fn new(module: &Module, literal: Literal) -> Option<Self> {
        let value = match literal {
            Literal::Int(number) => return Some(Self(None, number as i32)),
            Literal::Value(value) => Value::of_constant(module, value),
            _ => return Some(Self(None, 0)),
        };
        let pointer = value.as_pointer()?;
        let name = pointer.object.checked_sub(1).map(|global| module[GlobalId::new(global)].name.to_string());
        Some(Self(name, pointer.offset))
    }

    /// Whether `value`, of `width` bits, is something else, and not poison.
    pub fn excludes(&self, module: &Module, value: &Value, width: u32) -> bool {
        let object = self.0.as_ref().map_or(0, |name| object_of(module.global_named(name).unwrap()));
        let expected = Value::pointer_to(object).bits().unwrap() + self.1;
        value.bits().is_some_and(|bits| (bits ^ expected) << (32 - width) != 0)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ValueClaims {
    pub nonnull: bool,
    pub noundef: bool,
    pub noalias: bool,
    pub align: u64,
    pub dereferenceable: u64,
    /// Both ends included.
    pub range: Option<(i32, i32)>,
    pub constant: Option<Known>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ParamClaims {
    pub value: ValueClaims,
    pub captures: Captures,
    pub access: ModRef,
    pub initializes: ByteSet,
    pub nofree: bool,
}

impl Claims {
    pub fn of(facts: &Facts<'_>, function: GlobalId) -> Self {
        let module = facts.program().module();
        let value = |position| ValueClaims {
            constant: facts.constant(function, position).and_then(|literal| Known::new(module, literal)),
            nonnull: facts.is_nonnull(function, position),
            noundef: facts.is_noundef(function, position),
            noalias: facts.is_noalias(function, position),
            align: facts.align(function, position).bytes(),
            dereferenceable: facts.dereferenceable(function, position),
            range: facts
                .range(function, position)
                .map(|range| (range.start as i32, (range.end as i32).wrapping_sub(1))),
        };
        let param = |param: Param| ParamClaims {
            value: value(param.position()),
            captures: facts.captures(param),
            access: facts.access(param),
            initializes: facts.initializes(param),
            nofree: facts.is_never_freed(param),
        };
        let of_inst = |live: &Live<'_, '_>, inst: InstId| InstClaims {
            pointers: Vec::new(),
            is_dead: !live.contains(inst),
            constant: live.constant(inst.into(), inst).and_then(|literal| Known::new(module, literal)),
            never_read: facts.is_never_read(function, inst),
            targets: live.definition().call_at(inst).and_then(|call| call.targets()).map(|targets| {
                let mut names: Vec<_> = targets.iter().map(|&target| module[target].name.to_string()).collect();
                names.sort();
                names
            }),
        };
        let insts = |live: &Live<'_, '_>| live.definition().body().insts().map(|inst| of_inst(live, inst)).collect();
        Self {
            nounwind: facts.is_nounwind(function),
            noreturn: facts.is_noreturn(function),
            norecurse: facts.is_norecurse(function),
            nosync: facts.is_nosync(function),
            nofree: facts.is_nofree(function),
            willreturn: facts.will_return(function),
            memory: facts.memory(function),
            returned: facts.returned_argument(function),
            result: value(AttrPosition::Return),
            params: facts.program().params(function).map(param).collect(),
            insts: facts.inspect(function, insts).unwrap_or_default(),
            never_written: facts.is_never_written(function),
        }
    }

    /// Adds what the analysis of pointers claims. That goes by numbers, and so depends on the order of the module.
    pub fn add_pointers(&mut self, facts: &Facts<'_>, function: GlobalId) {
        let Some(body) = facts.program().module().body(function) else { return };
        let both = [facts.program().pointers(), facts.program().pointers_by_caller()];
        for (inst, claims) in body.insts().zip(&mut self.insts) {
            claims.pointers = both.map(|pointers| PointerClaims::of(pointers, function, inst, body[inst].ty)).into();
        }
    }

    fn flags(&self) -> impl Iterator<Item = bool> {
        [self.nounwind, self.noreturn, self.norecurse, self.nosync, self.nofree, self.willreturn, self.never_written]
            .into_iter()
            .chain(self.insts.iter().flat_map(|inst| [inst.is_dead, inst.never_read]))
    }

    /// Whether these claim at least as much as `other`.
    pub fn implies(&self, other: &Self) -> bool {
        let param_implies = |(own, other): (&ParamClaims, &ParamClaims)| {
            own.value.implies(&other.value)
                && own.captures.implies(&other.captures)
                && other.access.contains(own.access)
                && own.nofree >= other.nofree
                && own.initializes.implies(&other.initializes)
        };
        self.flags().zip(other.flags()).all(|(own, other)| own >= other)
            && self.memory.implies(&other.memory)
            && (other.returned.is_none() || self.returned == other.returned || self.returned.is_none())
            && self.result.implies(&other.result)
            && self.params.iter().zip(&other.params).all(param_implies)
    }
}

impl ValueClaims {
    /// A range that is absent here may be the empty one, which has no attribute, so it is not compared.
    fn implies(&self, other: &Self) -> bool {
        self.nonnull >= other.nonnull
            && self.noundef >= other.noundef
            && self.noalias >= other.noalias
            && self.align >= other.align
            && self.dereferenceable >= other.dereferenceable
            && self.range.zip(other.range).is_none_or(|(own, other)| other.0 <= own.0 && own.1 <= other.1)
    }
}
