//! The built-in attributes, one to a file, and the views of bodies and calls through which they read each other.
//!
//! An update starts from [`Context::live`](crate::engine::Context::live), which leaves out the code that is assumed
//! dead, and asks each [`Call`] what it may do. Both record what they read, so every assumption can be retracted.
//!
//! Each attribute's type names its facts, for [`Context::get`] in an update and for [`Facts::get`](crate::Facts::get)
//! afterwards:
//!
//! ```
//! use attributor::attributes::{Captured, Liveness, Memory, NeverFreed, NeverRead, NeverWritten};
//! use attributor::attributes::{NoFree, NoReturn, NoSync, NoUnwind, WillReturn};
//! use attributor::program::Param;
//! use attributor_ir::{Captures, ModRef, Module};
//!
//! let module = Module::parse("define void @clear(ptr %p) { store i8 0, ptr %p  ret void }")?;
//! let (facts, clear) = (attributor::infer(&module, &Default::default()), module.global_named("clear").unwrap());
//! assert!(facts.get::<NoUnwind>(clear) && facts.get::<WillReturn>(clear) && !facts.get::<NoReturn>(clear));
//! assert!(facts.get::<NoSync>(clear) && facts.get::<NoFree>(clear));
//! assert_eq!(facts.get::<Memory>(clear).anywhere(), ModRef::WRITE);
//!
//! let p = Param::new(clear, 0);
//! assert!(facts.get::<NeverRead>(p) && facts.get::<NeverFreed>(p) && !facts.get::<NeverWritten>(p));
//! assert_eq!(facts.get::<Captured>(p), Captures::NONE);
//! assert!(module.body(clear).unwrap().insts().all(|inst| !facts.get::<Liveness>(clear).contains(inst)));
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```

mod call;
#[cfg(test)]
mod laws;
mod live;
mod liveness;
pub(crate) mod memory;
mod nofree;
mod norecurse;
mod noreturn;
mod nosync;
mod nounwind;
pub(crate) mod pointers;
mod returned;
pub(crate) mod values;
mod willreturn;

use std::marker::PhantomData;

use attributor_ir::{Attr, AttrPosition, GlobalId};

pub use call::Call;
pub use live::Live;
pub use liveness::{DeadCode, Liveness};
pub use memory::Memory;
pub use nofree::{NeverFreed, NoFree};
pub(crate) use norecurse::{Contained, NoRecurse, NoRecurseFromCallers};
pub use noreturn::NoReturn;
pub use nosync::NoSync;
pub use nounwind::NoUnwind;
pub use pointers::{Captured, NeverRead, NeverWritten};
use pointers::{FreshResult, Unaliased};
pub use returned::{Returned, ReturnedSet, ReturnedValues};
use values::{
    Aligned, Demanded, Dereferenceable, LastingResult, NoUndef, NonNull, OfResult, Passed, Property, Range, Storage,
};
pub use willreturn::WillReturn;

use crate::Kind;
use crate::engine::{Attribute, Bounds, Context, Solver};
use crate::program::Ir;

/// What an update of an attribute over [`Ir`] sees.
pub type Cx<'a, 'm> = Context<'a, Ir<'m>>;

/// Where facts are read from: an update's context, or the finished solution.
pub(crate) trait Source<'m> {
    fn ir(&self) -> &Ir<'m>;
    fn get<A: Attribute<Ir<'m>>>(&self, key: A::Key) -> A::State;
}

impl<'m> Source<'m> for Cx<'_, 'm> {
    #[inline]
    fn ir(&self) -> &Ir<'m> {
        self.program()
    }

    #[inline]
    fn get<A: Attribute<Ir<'m>>>(&self, key: A::Key) -> A::State {
        self.get::<A>(key)
    }
}

/// A solver for the selected attributes. Each comes after those that it reads about its own function.
pub(crate) fn solver<'p, 'm>(ir: &'p Ir<'m>) -> Solver<'p, Ir<'m>> {
    Selection { ir, solver: Solver::new(ir, ir.config().options) }
        .with(&[Kind::NonNull, Kind::NoUndef, Kind::Align, Kind::Dereferenceable], Demanded)
        .with(Kind::ALL, Liveness)
        .with(&[Kind::NoReturn], NoReturn)
        .with(&[Kind::NoUnwind], NoUnwind)
        .with(&[Kind::Returned], ReturnedValues)
        .with(&[Kind::NoRecurse], Contained)
        .with(&[Kind::NoRecurse], NoRecurse)
        .with(&[Kind::NoRecurse], NoRecurseFromCallers)
        .with(&[Kind::NoSync, Kind::Dereferenceable], NoSync)
        .with(&[Kind::NoFree, Kind::Dereferenceable], NoFree)
        .with(&[Kind::Memory], Memory)
        .with(&[Kind::WillReturn], WillReturn)
        .with(&[Kind::Captures], Captured)
        .with(&[Kind::Access], pointers::Never::<false>)
        .with(&[Kind::Access], pointers::Never::<true>)
        .with(&[Kind::NoFree], NeverFreed)
        .with(&[Kind::NoAlias], FreshResult)
        .with(&[Kind::NoAlias], Unaliased)
        .with(
            &[Kind::NoFree, Kind::Captures, Kind::Access, Kind::Range, Kind::Dereferenceable],
            Passed::<Storage>(PhantomData),
        )
        .with_property::<NonNull>(Kind::NonNull)
        .with_property::<Aligned>(Kind::Align)
        .with_property::<Range>(Kind::Range)
        .with_property::<Dereferenceable>(Kind::Dereferenceable)
        .with(&[Kind::Dereferenceable], LastingResult)
        .with(&[Kind::Dereferenceable], OfResult::<NonNull>(PhantomData))
        .with(&[Kind::Dereferenceable], Passed::<NonNull>(PhantomData))
        .with_property::<NoUndef>(Kind::NoUndef)
        .solver
}

struct Selection<'p, 'm> {
    ir: &'p Ir<'m>,
    solver: Solver<'p, Ir<'m>>,
}

impl<'m> Selection<'_, 'm> {
    /// Adds `attribute` if any of the `kinds` that need it is selected.
    fn with(self, kinds: &[Kind], attribute: impl Attribute<Ir<'m>>) -> Self {
        let is_needed = kinds.iter().any(|&kind| self.ir.config().selects(kind));
        if is_needed { Self { solver: self.solver.with(attribute), ..self } } else { self }
    }

    fn with_property<V: Property>(self, kind: Kind) -> Self {
        self.with(&[kind], OfResult::<V>(PhantomData)).with(&[kind], Passed::<V>(PhantomData))
    }
}

/// The bounds of a function's flag: known if it is promised, and worth solving if the body is trusted.
fn flag_bounds(ir: &Ir<'_>, function: GlobalId, attr: Attr) -> Bounds<bool> {
    Bounds::new(ir.promised(function, AttrPosition::Function).has(attr), ir.trusted(function).is_some())
}
