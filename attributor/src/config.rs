//! What to infer, and under which limits.

use std::fmt;

use attributor_ir::GlobalId;

use crate::engine::Options;

/// Declares [`Kind`] with the name of each variant.
macro_rules! kinds {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A family of built-in facts that can be switched on or off.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Kind {
            $($(#[$doc])* $variant,)*
        }

        impl Kind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name on the command line and in reports.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

kinds! {
    /// `nounwind` on functions.
    NoUnwind = "nounwind",
    /// `noreturn` on functions.
    NoReturn = "noreturn",
    /// `norecurse` on functions.
    NoRecurse = "norecurse",
    /// `nosync` on functions.
    NoSync = "nosync",
    /// `nofree` on functions and parameters.
    NoFree = "nofree",
    /// `willreturn` on functions.
    WillReturn = "willreturn",
    /// `memory(...)` on functions.
    Memory = "memory",
    /// The values that a function may return, and `returned` on parameters.
    Returned = "returned",
    /// `captures(...)` on parameters.
    Captures = "captures",
    /// `readnone`, `readonly` and `writeonly` on parameters.
    Access = "access",
    /// `noalias` on parameters and results.
    NoAlias = "noalias",
    /// `nonnull` on parameters and results.
    NonNull = "nonnull",
    /// `noundef` on parameters and results.
    NoUndef = "noundef",
    /// `align` on parameters and results.
    Align = "align",
    /// `dereferenceable` on parameters and results.
    Dereferenceable = "dereferenceable",
    /// `range` on parameters and results, and the branches that constants and ranges decide.
    Range = "range",
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

/// How [`infer`](crate::infer) runs. The default is to infer everything, and to converge.
///
/// ```
/// use attributor::engine::Options;
/// use attributor::{Config, Kind};
///
/// let config = Config::default().only([Kind::NoUnwind, Kind::Returned]).options(Options::default().max_iterations(8));
/// assert!(config.selects(Kind::NoUnwind) && !config.selects(Kind::NoRecurse));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub(crate) options: Options,
    /// One bit for each [`Kind`].
    skipped: u32,
    pub(crate) entry_points: Vec<GlobalId>,
    pub(crate) reads_source: bool,
}

impl Config {
    /// Switches off every kind but these. What is written in the module still counts, whatever its kind.
    #[must_use]
    pub fn only(self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        Self { skipped: self.skipped | !bits_of(kinds), ..self }
    }

    /// Switches these kinds off.
    #[must_use]
    pub fn skip(self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        Self { skipped: self.skipped | bits_of(kinds), ..self }
    }

    /// Sets the engine's limits and schedule.
    #[must_use]
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Assumes nothing about how these functions are called, even if they are local.
    #[must_use]
    pub fn entry_points(mut self, functions: impl IntoIterator<Item = GlobalId>) -> Self {
        self.entry_points.extend(functions);
        self
    }

    /// Asks how the source behaves, and so learns from ODR, `available_externally` and `optnone` bodies too.
    ///
    /// Such facts need not hold for the copy that the linker picks, so [`Facts::gains`](crate::Facts::gains) is empty.
    ///
    /// ```
    /// use attributor::{Config, Kind, infer};
    ///
    /// let module = attributor_ir::Module::parse("define linkonce_odr void @inline() { ret void }")?;
    /// let inline = module.global_named("inline").unwrap();
    /// let config = Config::default().skip([Kind::Range]).entry_points([inline]);
    /// assert!(!infer(&module, &config).is_nounwind(inline));
    /// assert!(infer(&module, &config.about_source()).is_nounwind(inline));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    #[must_use]
    pub fn about_source(self) -> Self {
        Self { reads_source: true, ..self }
    }

    /// Whether `kind` is switched on.
    pub fn selects(&self, kind: Kind) -> bool {
        self.skipped & bits_of([kind]) == 0
    }
}

fn bits_of(kinds: impl IntoIterator<Item = Kind>) -> u32 {
    kinds.into_iter().fold(0, |bits, kind| bits | 1 << kind as u32)
}
