//! Every function that a name can mean: the module's own, and those that are left only as inlined code.

use attributor_ir::library::Family;
use attributor_ir::{GlobalId, Id, IdVec, InlinedCall, Inlining, Module, Subprogram, define_id};
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::names::{self, Names};

define_id! {
    /// A global, by the same index, or after those a function that has vanished into its callers.
    pub(super) struct SubjectId;
}

impl From<GlobalId> for SubjectId {
    fn from(global: GlobalId) -> Self {
        Self::new(global.index())
    }
}

/// What debug information says of a function that has no body left.
#[derive(PartialEq, Eq, Hash)]
enum Vanished {
    Symbol {
        symbol: String,
        is_local: bool,
    },
    /// C++ under `-gline-tables-only`: the last part of a name, which may stand in any scope.
    Unqualified(String),
}

impl Vanished {
    fn new(subprogram: Subprogram<'_>) -> Self {
        let Some(symbol) = subprogram.symbol() else {
            let name = subprogram.name().unwrap_or_default();
            let end = name.find('<').filter(|_| !name.starts_with("operator")).unwrap_or(name.len());
            return Self::Unqualified(name[..end].into());
        };
        Self::Symbol { symbol, is_local: subprogram.is_local() }
    }

    fn text(&self) -> &str {
        let (Self::Symbol { symbol: text, .. } | Self::Unqualified(text)) = self;
        text
    }
}

pub(super) struct Subjects<'m> {
    module: &'m Module,
    pub names: Names<SubjectId>,
    /// For each function with line tables.
    pub inlinings: IdVec<GlobalId, Option<Inlining<'m>>>,
    by_subprogram: FxHashMap<Subprogram<'m>, SubjectId>,
    vanished: IndexSet<Vanished, FxBuildHasher>,
    /// For each function, those that were merged into it.
    twins: FxHashMap<SubjectId, Vec<SubjectId>>,
}

impl<'m> Subjects<'m> {
    pub fn new(module: &'m Module) -> Self {
        let count = module.globals().len();
        let inlinings: Vec<_> = (0..count).into_par_iter().map(|index| module.inlining(GlobalId::new(index))).collect();
        let mut by_subprogram: FxHashMap<_, _> =
            module.globals().filter_map(|global| Some((module.subprogram(global)?, global.into()))).collect();
        let mut vanished = IndexSet::default();
        for call in inlinings.iter().flatten().flat_map(|inlining| inlining.calls.values()) {
            let register = || SubjectId::new(count + vanished.insert_full(Vanished::new(call.callee)).0);
            by_subprogram.entry(call.callee).or_insert_with(register);
        }
        let of_globals = module.globals().map(|global| names::function_symbol(module, global));
        let names = Names::new(of_globals.chain(vanished.iter().map(|each| Some(each.text().into()))).collect());
        let mut twins = FxHashMap::<_, Vec<_>>::default();
        for alias in module.globals().filter(|&global| names::is_merged_function(module, global)) {
            twins.entry(module.aliasee(alias).into()).or_default().push(alias.into());
        }
        Self { module, names, inlinings: inlinings.into(), by_subprogram, vanished, twins }
    }

    pub fn len(&self) -> usize {
        self.module.globals().len() + self.vanished.len()
    }

    pub fn callee_of(&self, call: &InlinedCall<'m>) -> SubjectId {
        self.by_subprogram[&call.callee]
    }

    pub fn as_global(&self, subject: SubjectId) -> Option<GlobalId> {
        (subject.index() < self.module.globals().len()).then(|| GlobalId::new(subject.index()))
    }

    fn as_vanished(&self, subject: SubjectId) -> Option<&Vanished> {
        self.vanished.get_index(subject.index().checked_sub(self.module.globals().len())?)
    }

    pub fn symbol(&self, subject: SubjectId) -> String {
        match self.as_vanished(subject) {
            Some(vanished) => vanished.text().into(),
            None => self.module[GlobalId::new(subject.index())].name.to_string(),
        }
    }

    pub fn display(&self, subject: SubjectId) -> String {
        let symbol = self.symbol(subject);
        names::demangle(&symbol).unwrap_or(symbol)
    }

    pub fn is_unqualified(&self, subject: SubjectId) -> bool {
        matches!(self.as_vanished(subject), Some(Vanished::Unqualified(_)))
    }

    /// Whether `subject` is a `static` function that only shares its name with a system call, such as `read`.
    pub fn is_namesake(&self, subject: SubjectId) -> bool {
        let is_local = match self.as_global(subject) {
            Some(global) => self.module[global].linkage.is_local(),
            None => matches!(self.as_vanished(subject), Some(Vanished::Symbol { is_local: true, .. })),
        };
        let symbol = self.symbol(subject);
        is_local && symbol.split('.').next().and_then(Family::of_symbol).is_some_and(Family::is_of_the_system)
    }

    pub fn aliasee(&self, subject: SubjectId) -> SubjectId {
        self.as_global(subject).map_or(subject, |global| self.module.aliasee(global).into())
    }

    pub fn twins_of(&self, subject: SubjectId) -> &[SubjectId] {
        self.twins.get(&subject).map_or(&[], Vec::as_slice)
    }

    /// Moves what is said of the calls of each name to the body that has the name. Merged functions must all be named.
    pub fn by_body<T: Clone>(&self, by_name: &FxHashMap<SubjectId, T>) -> FxHashMap<SubjectId, Vec<T>> {
        let mut names: Vec<_> = by_name.keys().copied().collect();
        names.sort_unstable();
        let mut by_body = FxHashMap::<_, Vec<_>>::default();
        names.into_iter().for_each(|name| by_body.entry(self.aliasee(name)).or_default().push(by_name[&name].clone()));
        by_body.retain(|body, _| match self.twins_of(*body) {
            [] => true,
            twins => twins.iter().chain([body]).all(|name| by_name.contains_key(name)),
        });
        by_body
    }

    /// The functions that are certain to have the name `pattern`.
    pub fn qualified(&self, pattern: &str) -> impl Iterator<Item = SubjectId> {
        self.names.matching(pattern).into_iter().filter(|&subject| !self.is_unqualified(subject))
    }

    /// What `pattern` names, and the functions behind the aliases among that, since optimisers call those directly.
    pub fn behind(&self, pattern: &str) -> Vec<SubjectId> {
        let mut found = self.names.matching(pattern);
        found.extend(found.clone().into_iter().map(|subject| self.aliasee(subject)));
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The unqualified functions that `pattern` would name if they stood in the right scope.
    pub fn perhaps_named_by(&self, pattern: &str) -> Vec<SubjectId> {
        let path = pattern.split(['(', '<']).next().unwrap_or_default();
        let last = path.rsplit("::").next().unwrap_or_default();
        // A wildcard may stand for scopes.
        let tail = &last[last.rfind('*').unwrap_or(0)..];
        self.names.matching(tail).into_iter().filter(|&subject| self.is_unqualified(subject)).collect()
    }
}
