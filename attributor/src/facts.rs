//! Runs inference, and answers questions about the result.

use attributor_ir::{
    Align, Attr, AttrPosition, Captures, GlobalId, InstId, IntRange, MemoryEffects, ModRef, Module, TypeId,
};

use crate::Config;
use crate::attributes::pointers::{FreshResult, Unaliased, allowed_by};
use crate::attributes::values::{
    Aligned, Dereferenceable, Interval, NoUndef, NonNull, Property, Range, lasting_bytes, state_at,
};
use crate::attributes::{
    self, Captured, Liveness, Memory, NeverFreed, NeverRead, NeverWritten, NoFree, NoRecurse, NoRecurseFromCallers,
    NoReturn, NoSync, NoUnwind, ReturnedValues, Source, WillReturn, memory,
};
use crate::engine::{Attribute, Lattice, Solution, Solver};
use crate::program::{Ir, Param};

/// Infers facts about `module`, in the caller's rayon pool. The module is not changed.
///
/// ```
/// use attributor::{Config, infer};
/// use attributor_ir::Module;
///
/// let module = Module::parse("define i32 @second(i32 %a, i32 %b) { ret i32 %b }")?;
/// let second = module.global_named("second").unwrap();
/// let facts = infer(&module, &Config::default());
/// assert!(facts.is_nounwind(second));
/// assert_eq!(facts.returned_argument(second), Some(1));
///
/// let mut text = Vec::new();
/// module.write(&facts.edits(), &mut text)?;
/// assert!(String::from_utf8(text)?.contains("i32 returned %b"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn infer<'m>(module: &'m Module, config: &Config) -> Facts<'m> {
    infer_with(module, config, |solver| solver)
}

/// Like [`infer`], together with the attributes that `add` gives the solver. [`Facts::get`] reads their facts.
///
/// [`Live`](attributes::Live) has an example.
pub fn infer_with<'m>(
    module: &'m Module,
    config: &Config,
    add: impl for<'p> FnOnce(Solver<'p, Ir<'m>>) -> Solver<'p, Ir<'m>>,
) -> Facts<'m> {
    let mut ir = Ir::new(module, config);
    let solution = add(attributes::solver(&ir)).solve_monotonically();
    ir.drop_indexes();
    Facts { ir, solution }
}

/// What is known about a module's functions: what was written, and what was inferred.
///
/// Each query takes any global, and gives the answer that claims nothing for one that is no function.
///
/// ```
/// use attributor::program::Param;
/// use attributor_ir::{AttrPosition, Captures, ModRef, Module};
///
/// let module = Module::parse(
///     "define i32 @low_byte(ptr %p) { %word = load i32, ptr %p, align 4  %byte = and i32 %word, 255  ret i32 %byte }",
/// )?;
/// let (facts, f) = (attributor::infer(&module, &Default::default()), module.global_named("low_byte").unwrap());
/// assert!(facts.is_nounwind(f) && facts.is_norecurse(f) && facts.is_nosync(f) && facts.is_nofree(f));
/// assert!(facts.will_return(f) && !facts.is_noreturn(f));
/// assert_eq!(facts.memory(f).to_string(), "memory(argmem: read)");
/// assert_eq!(facts.range(f, AttrPosition::Return).map(|range| range.start..range.end), Some(0..256));
///
/// let (p, at_p) = (Param::new(f, 0), AttrPosition::Param(0));
/// assert_eq!((facts.captures(p), facts.access(p), facts.is_never_freed(p)), (Captures::NONE, ModRef::READ, true));
/// assert!(facts.is_nonnull(f, at_p) && facts.is_noundef(f, at_p) && !facts.is_noalias(f, at_p));
/// assert_eq!((facts.align(f, at_p).bytes(), facts.dereferenceable(f, at_p)), (4, 4));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub struct Facts<'m> {
    pub(crate) ir: Ir<'m>,
    pub(crate) solution: Solution<Ir<'m>>,
}

impl<'m> Facts<'m> {
    /// Whether `function` never unwinds.
    pub fn is_nounwind(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::NoUnwind) || self.get::<NoUnwind>(function)
    }

    /// Whether `function` never returns normally.
    pub fn is_noreturn(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::NoReturn) || self.get::<NoReturn>(function)
    }

    /// Whether `function` is never part of a cycle of calls.
    pub fn is_norecurse(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::NoRecurse)
            || self.get::<NoRecurse>(function)
            || self.get::<NoRecurseFromCallers>(function)
    }

    /// Whether `function` never communicates with another thread.
    pub fn is_nosync(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::NoSync) || self.get::<NoSync>(function)
    }

    /// Whether `function` frees nothing that existed before it was called.
    pub fn is_nofree(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::NoFree) || self.get::<NoFree>(function)
    }

    /// Whether every call of `function` returns or unwinds.
    pub fn will_return(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::WillReturn) || self.get::<WillReturn>(function)
    }

    /// The memory that `function` may read and write.
    pub fn memory(&self, function: GlobalId) -> MemoryEffects {
        memory::written(self.ir.promised(function, AttrPosition::Function)).meet(&self.get::<Memory>(function))
    }

    /// What may be captured of a pointer parameter.
    pub fn captures(&self, param: Param) -> Captures {
        let promised = self.ir.promised(param.function, param.position()).captures;
        promised.unwrap_or(Captures::ALL).meet(&self.get::<Captured>(param))
    }

    /// How memory may be accessed through a pointer parameter.
    pub fn access(&self, param: Param) -> ModRef {
        let mut access = ModRef::empty();
        access.set(ModRef::READ, !self.get::<NeverRead>(param));
        access.set(ModRef::WRITE, !self.get::<NeverWritten>(param));
        access & allowed_by(self.ir.promised(param.function, param.position()))
    }

    /// Whether the object behind a pointer parameter is never freed through it.
    pub fn is_never_freed(&self, param: Param) -> bool {
        self.is_nofree(param.function)
            || self.ir.promised(param.function, param.position()).has(Attr::NoFree)
            || self.get::<NeverFreed>(param)
    }

    /// Whether the parameter or result at `position` is `noalias`.
    pub fn is_noalias(&self, function: GlobalId, position: AttrPosition) -> bool {
        self.ir.promised(function, position).has(Attr::NoAlias)
            || match position {
                AttrPosition::Param(index) => self.get::<Unaliased>(Param::new(function, index)),
                AttrPosition::Return => self.get::<FreshResult>(function),
                AttrPosition::Function => false,
            }
    }

    /// Whether the parameter or result at `position` is a pointer that is never null, though perhaps poison.
    pub fn is_nonnull(&self, function: GlobalId, position: AttrPosition) -> bool {
        self.state::<NonNull>(function, position)
    }

    /// Whether the parameter or result at `position` is never `undef` or poison.
    pub fn is_noundef(&self, function: GlobalId, position: AttrPosition) -> bool {
        self.state::<NoUndef>(function, position)
    }

    /// The alignment of the parameter or result at `position`, unless it is poison.
    pub fn align(&self, function: GlobalId, position: AttrPosition) -> Align {
        self.state::<Aligned>(function, position)
    }

    /// How many bytes can be loaded through the parameter or result at `position`, for as long as it is in use.
    pub fn dereferenceable(&self, function: GlobalId, position: AttrPosition) -> u64 {
        lasting_bytes(self, function, position, self.state::<Dereferenceable>(function, position)).0
    }

    /// A range that holds the integer parameter or result at `position`, unless that is poison.
    pub fn range(&self, function: GlobalId, position: AttrPosition) -> Option<IntRange> {
        let written = self.ir.promised(function, position).range;
        let width = self.ir.int_width(self.type_at(function, position));
        // A written range that wraps is no interval, so the inferred one need not lie within it.
        let is_comparable = written.is_none_or(|written| Interval::exactly(written).is_some());
        let inferred = width.and_then(|width| self.state::<Range>(function, position).to_range(width));
        inferred.filter(|_| is_comparable).or(written)
    }

    /// The index of the argument that `function` always returns. It has the type of the result.
    pub fn returned_argument(&self, function: GlobalId) -> Option<u32> {
        let inferred = || self.get::<ReturnedValues>(function).only_argument(&self.ir, function);
        self.ir.promised_returned(function).or_else(inferred)
    }

    /// Whether the instruction `inst` of `function` may run.
    pub fn is_live(&self, function: GlobalId, inst: InstId) -> bool {
        !self.get::<Liveness>(function).contains(inst)
    }

    /// The state of a fact of any attribute, built in or added. One that was not solved claims nothing.
    #[inline]
    pub fn get<A: Attribute<Ir<'m>>>(&self, key: A::Key) -> A::State {
        self.solution.get::<A>(key)
    }

    /// The module as the attributes saw it.
    pub fn program(&self) -> &Ir<'m> {
        &self.ir
    }

    /// The engine's statistics, components and provenance.
    pub fn solution(&self) -> &Solution<Ir<'m>> {
        &self.solution
    }

    fn promises(&self, function: GlobalId, attr: Attr) -> bool {
        self.ir.promised(function, AttrPosition::Function).has(attr)
    }

    fn state<V: Property>(&self, function: GlobalId, position: AttrPosition) -> V::State {
        match V::applies_to(&self.ir, self.type_at(function, position)) {
            true => state_at::<V>(self, function, position),
            false => V::State::worst(),
        }
    }

    /// The type of a parameter or result; `void` where there is none.
    pub(crate) fn type_at(&self, function: GlobalId, position: AttrPosition) -> TypeId {
        match position {
            AttrPosition::Param(index) => {
                self.ir.param_types(function).get(index as usize).map_or(TypeId::VOID, |&ty| ty)
            }
            AttrPosition::Return => self.ir.result_type(function),
            AttrPosition::Function => TypeId::VOID,
        }
    }
}

impl<'m> Source<'m> for Facts<'m> {
    fn ir(&self) -> &Ir<'m> {
        &self.ir
    }

    fn get<A: Attribute<Ir<'m>>>(&self, key: A::Key) -> A::State {
        self.solution.get::<A>(key)
    }
}
