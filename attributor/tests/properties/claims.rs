//! A plain copy of everything that was inferred about a function, to check, compare and corrupt.

use attributor::Facts;
use attributor::engine::Lattice;
use attributor::program::Param;
use attributor_ir::{AttrPosition, Captures, GlobalId, MemoryEffects, ModRef};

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
    /// For each instruction.
    pub is_dead: Vec<bool>,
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
}

#[derive(Clone, Debug, PartialEq)]
pub struct ParamClaims {
    pub value: ValueClaims,
    pub captures: Captures,
    pub access: ModRef,
    pub nofree: bool,
}

impl Claims {
    pub fn of(facts: &Facts<'_>, function: GlobalId) -> Self {
        let value = |position| ValueClaims {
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
            nofree: facts.is_never_freed(param),
        };
        let insts = facts.program().module().body(function).into_iter().flat_map(|body| body.insts());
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
            is_dead: insts.map(|inst| !facts.is_live(function, inst)).collect(),
        }
    }

    fn flags(&self) -> impl Iterator<Item = bool> {
        [self.nounwind, self.noreturn, self.norecurse, self.nosync, self.nofree, self.willreturn]
            .into_iter()
            .chain(self.is_dead.iter().copied())
    }

    /// Whether these claim at least as much as `other`.
    pub fn implies(&self, other: &Self) -> bool {
        let param_implies = |(own, other): (&ParamClaims, &ParamClaims)| {
            own.value.implies(&other.value)
                && own.captures.implies(&other.captures)
                && other.access.contains(own.access)
                && own.nofree >= other.nofree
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
