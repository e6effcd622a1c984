//! The built-in attributes, one to a file, and the views of bodies and calls through which they read each other.
//!
//! An update starts from [`Context::live`](crate::engine::Context::live), which leaves out the code that is assumed
//! dead, and asks each [`Call`] what it may do. Both record what they read, so every assumption can be retracted.
//!
//! A file holds all there is to one [`Kind`]: the attributes that find its facts, its queries on
//! [`Facts`](crate::Facts), and the [`Inference`] that names, writes and explains them. One line below registers it.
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

mod addresses;
mod call;
mod conditions;
mod constant;
mod contents;
mod copies;
mod demand;
mod escape;
mod fields;
mod flag;
mod immutable;
mod interface;
mod interval;
#[cfg(test)]
mod laws;
mod live;
mod liveness;
mod must_execute;
mod objects;
mod property;
mod query;
mod storage;
mod uses;
mod ways;

use std::fmt;
use std::sync::Arc;

pub use call::Call;
pub(crate) use conditions::{negated, swapped};
pub use constant::{Constants, Literal, OneOf};
pub use demand::Demand;
pub use interface::{OfResult, Passed};
pub use interval::Interval;
pub use live::Live;
pub use liveness::{DeadCode, Liveness};
pub use must_execute::Demanded;
pub use property::Property;
pub use query::Query;
pub use storage::Storage;

use crate::engine::Context;
use crate::facts::Inference;
use crate::program::Ir;

/// What an update of an attribute over [`Ir`] sees.
pub type Cx<'a, 'm> = Context<'a, Ir<'m>>;

/// Declares each file, exports what it makes public, and gives its [`Inference`] a variant of [`Kind`].
macro_rules! kinds {
    ($($kind:ident = $file:ident::$inference:ident,)*) => {
        $(mod $file; pub use $file::*;)*

        /// A family of built-in facts that can be switched on or off.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Kind {
            $(#[doc = concat!("See [`", stringify!($inference), "`].")] $kind,)*
        }

        impl Kind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// The name on the command line and in reports.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $inference.name(),)*
                }
            }

            pub(crate) fn inference(self) -> Arc<dyn Inference> {
                match self {
                    $(Self::$kind => Arc::new($inference),)*
                }
            }
        }
    };
}

kinds! {
    NoUnwind = nounwind::NoUnwind,
    NoReturn = noreturn::NoReturn,
    NoRecurse = norecurse::NoRecurse,
    NoSync = nosync::NoSync,
    NoFree = nofree::NoFree,
    WillReturn = willreturn::WillReturn,
    Memory = memory::Memory,
    Returned = returned::ReturnedValues,
    Captures = captures::Captured,
    Access = access::Access,
    NoAlias = noalias::NoAlias,
    NonNull = nonnull::NonNull,
    NoUndef = noundef::NoUndef,
    Align = align::Aligned,
    Dereferenceable = dereferenceable::Dereferenceable,
    Range = range::Range,
    NoFpClass = nofpclass::NoFpClass,
    Initializes = initializes::Initialized,
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}
