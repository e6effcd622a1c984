//! The built-in attributes, one to a file, and the views of bodies and calls through which they read each other.
//!
//! An update starts from [`Context::live`](crate::engine::Context::live), which leaves out the code that is assumed
//! dead, and asks each [`Call`] what it may do. Both record what they read, so every assumption can be retracted.

mod call;
mod live;
mod liveness;
mod norecurse;
mod noreturn;
mod nounwind;
mod returned;

use attributor_ir::{Attr, AttrPosition, GlobalId};

pub use call::Call;
pub use live::Live;
pub use liveness::{DeadCode, Liveness};
pub(crate) use norecurse::{Contained, NoRecurse, NoRecurseFromCallers};
pub use noreturn::NoReturn;
pub use nounwind::NoUnwind;
pub use returned::{Returned, ReturnedSet, ReturnedValues};

use crate::Kind;
use crate::engine::{Attribute, Bounds, Context, Solver};
use crate::program::Ir;

/// What an update of an attribute over [`Ir`] sees.
pub type Cx<'a, 'm> = Context<'a, Ir<'m>>;

/// A solver for the selected attributes. Each comes after those that it reads about its own function.
pub(crate) fn solver<'p, 'm>(ir: &'p Ir<'m>) -> Solver<'p, Ir<'m>> {
    Selection(ir, Solver::new(ir, ir.config().options).with(Liveness))
        .with(Kind::NoReturn, NoReturn)
        .with(Kind::NoUnwind, NoUnwind)
        .with(Kind::Returned, ReturnedValues)
        .with(Kind::NoRecurse, Contained)
        .with(Kind::NoRecurse, NoRecurse)
        .with(Kind::NoRecurse, NoRecurseFromCallers)
        .1
}

struct Selection<'p, 'm>(&'p Ir<'m>, Solver<'p, Ir<'m>>);

impl<'m> Selection<'_, 'm> {
    fn with(self, kind: Kind, attribute: impl Attribute<Ir<'m>>) -> Self {
        let Self(ir, solver) = self;
        Self(ir, if ir.config().selects(kind) { solver.with(attribute) } else { solver })
    }
}

/// The bounds of a function's flag: known if it is promised, and worth solving if the body is trusted.
fn flag_bounds(ir: &Ir<'_>, function: GlobalId, attr: Attr) -> Bounds<bool> {
    Bounds::new(ir.promised(function, AttrPosition::Function).has(attr), ir.trusted(function).is_some())
}
