//! The effects, which functions have them, and what a user vouches for.

use std::fmt;
use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// Something that a function may do, itself or through what it calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(from = "String", into = "String")]
#[non_exhaustive]
pub enum Effect {
    /// A panic, a throw, a failed assertion, an abort or a trap.
    Panic,
    /// Taking memory from the heap, or giving it back.
    Alloc,
    /// Waiting for a lock, a thread, a clock or I/O.
    Block,
    /// Lying on a cycle of calls.
    Recurse,
    /// Calling one of the functions that [`Check::source`](super::Check::source) has given for this name.
    Custom(String),
}

impl Effect {
    pub(super) const BUILT_IN: [Self; 4] = [Self::Panic, Self::Alloc, Self::Block, Self::Recurse];

    /// Its name in flags, settings and reports.
    pub fn name(&self) -> &str {
        match self {
            Self::Panic => "panic",
            Self::Alloc => "alloc",
            Self::Block => "block",
            Self::Recurse => "recurse",
            Self::Custom(name) => name,
        }
    }
}

/// The effect with this name.
impl From<String> for Effect {
    fn from(name: String) -> Self {
        Self::BUILT_IN.into_iter().find(|effect| effect.name() == name).unwrap_or(Self::Custom(name))
    }
}

impl From<Effect> for String {
    fn from(effect: Effect) -> Self {
        effect.name().into()
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

/// Something that a user vouches for. Functions are given by their [names](crate::names::Names).
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Assumption {
    /// These are free of the effects. A wildcard covers only what would be unknown, so it hides no body and no source.
    #[serde(default)]
    pub functions: Vec<String>,
    /// The unresolved calls and the assembly in these are free of the effects.
    #[serde(default)]
    pub indirect_calls_in: Vec<String>,
    /// The effects.
    pub never: Vec<Effect>,
    /// Why this is so. Reports repeat it.
    pub reason: Option<String>,
}

impl Assumption {
    /// That `function` never has `effect`.
    pub fn of_function(function: impl Into<String>, effect: Effect) -> Self {
        Self { functions: vec![function.into()], never: vec![effect], ..Self::default() }
    }

    /// That the unresolved calls and the assembly in `function` never have `effect`.
    pub fn of_indirect_calls(function: impl Into<String>, effect: Effect) -> Self {
        Self { indirect_calls_in: vec![function.into()], never: vec![effect], ..Self::default() }
    }
}

/// The sources of effects, and the assumptions.
#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Rules {
    pub effects: IndexMap<Effect, Sources>,
    #[serde(rename = "assume")]
    pub assumptions: Vec<Assumption>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Sources {
    pub functions: Vec<String>,
}

pub(super) static DEFAULTS: LazyLock<Rules> =
    LazyLock::new(|| toml::from_str(include_str!("defaults.toml")).expect("the defaults are well formed"));

impl Rules {
    pub fn sources_of(&self, effect: &Effect) -> &[String] {
        self.effects.get(effect).map_or(&[], |sources| &sources.functions)
    }

    /// The assumptions that rule `effect` out, each with its place in the list.
    pub fn assumptions_about(&self, effect: &Effect) -> impl Iterator<Item = (usize, &Assumption)> {
        self.assumptions.iter().enumerate().filter(move |(_, assumption)| assumption.never.contains(effect))
    }
}
