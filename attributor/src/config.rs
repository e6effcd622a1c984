//! What to infer, and under which limits.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use attributor_ir::GlobalId;

use crate::engine::Options;
use crate::facts::{Plan, Planned};
use crate::program::Settings;
use crate::{Inference, Kind, PositionKind};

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
    options: Options,
    /// One bit for each [`Kind`].
    skipped: u64,
    entry_points: Vec<GlobalId>,
    reads_source: bool,
    is_for_rewriting: bool,
    pointer_limit: Option<usize>,
    own: Vec<OwnInference>,
}

/// An inference is only ever read, so a panic cannot leave it half changed.
struct OwnInference(AssertUnwindSafe<Arc<dyn Inference>>);

impl Clone for OwnInference {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(self.0.clone()))
    }
}

impl fmt::Debug for OwnInference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0.name())
    }
}

impl Config {
    /// Switches off every kind but these. What is written in the module still counts, whatever its kind.
    ///
    /// An attribute that another [requires](crate::engine::Attribute::requires) is solved all the same, but not written.
    #[must_use]
    pub fn only(self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        Self { skipped: self.skipped | !bits_of(kinds), ..self }
    }

    /// Switches these kinds off.
    #[must_use]
    pub fn skip(self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        Self { skipped: self.skipped | bits_of(kinds), ..self }
    }

    /// Infers facts of your own as well. They are limited, counted, explained and written like the built-in ones.
    #[must_use]
    pub fn with(mut self, inference: impl Inference) -> Self {
        self.own.push(OwnInference(AssertUnwindSafe(Arc::new(inference))));
        self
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

    /// Follows [pointers through memory](crate::program::pointers) only in a module of at most so many instructions. In a larger
    /// one that takes longer than all the rest of inference, and seldom narrows a call down to one target.
    #[must_use]
    pub fn pointers_up_to(self, instructions: usize) -> Self {
        Self { pointer_limit: Some(instructions), ..self }
    }

    /// For facts that hold of the code that runs, in one module after another, whose ids differ.
    pub(crate) fn for_rewriting(self) -> Self {
        Self { reads_source: false, is_for_rewriting: true, entry_points: Vec::new(), ..self }
    }

    /// Whether `kind` is switched on.
    pub fn selects(&self, kind: Kind) -> bool {
        self.skipped & bits_of([kind]) == 0
    }

    pub(crate) fn settings(&self) -> Settings {
        let needs_users = self.selects(Kind::Captures) || self.selects(Kind::NonNull);
        Settings {
            entry_points: self.entry_points.clone(),
            reads_source: self.reads_source,
            is_for_rewriting: self.is_for_rewriting,
            pointer_limit: self.pointer_limit,
            needs_users,
        }
    }

    pub(crate) fn plan(&self) -> Plan {
        let built_in = |&kind: &Kind| Planned { inference: kind.inference(), is_selected: self.selects(kind) };
        let own = |own: &OwnInference| Planned { inference: own.0.clone(), is_selected: true };
        let inferences: Vec<_> = Kind::ALL.iter().map(built_in).chain(self.own.iter().map(own)).collect();
        // What a function does with a parameter comes before what holds of it.
        let about_uses = [Kind::Returned, Kind::Captures, Kind::Access].map(|kind| kind as usize);
        let mut selected: Vec<_> = (0..inferences.len()).filter(|&index| inferences[index].is_selected).collect();
        selected.sort_by_key(|index| !about_uses.contains(index));
        let writers = [PositionKind::Function, PositionKind::Return, PositionKind::Param].map(|position| {
            let writes_there = |&index: &usize| inferences[index].inference.positions().contains(&position);
            selected.iter().copied().filter(writes_there).collect()
        });
        Plan { options: self.options, inferences, writers }
    }
}

fn bits_of(kinds: impl IntoIterator<Item = Kind>) -> u64 {
    kinds.into_iter().fold(0, |bits, kind| bits | 1 << kind as u32)
}
