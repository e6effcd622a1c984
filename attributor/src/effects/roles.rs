//! What the rules about one effect say of each function, before any of its calls are looked at.

use attributor_ir::IdVec;
use rustc_hash::FxHashMap;

use super::graph::{self, Graph, Node, NodeId, Part};
use super::outside::{self, Outside};
use super::rules::{DEFAULTS, Effect, Rules};
use super::subjects::{SubjectId, Subjects};
use crate::Facts;

/// A placement `new` has the same unqualified name as the one that allocates.
const ALLOCATING_OPERATORS: [&str; 4] = ["operator new", "operator new[]", "operator delete", "operator delete[]"];

/// What the rules say of a function by its name.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Mention {
    pub verdict: Option<Named>,
    /// The last assumption with a wildcard for it.
    pub wildcard: Option<usize>,
    /// An assumption about its unresolved calls.
    pub indirect_calls: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Named {
    Source,
    /// Its name is known only in part, and may be that of a source.
    PerhapsSource,
    Clean,
    /// Clean, by the assumption with this index.
    Assumed(usize),
}

/// Later rules win over earlier ones: the defaults come first, and sources before assumptions.
pub(super) fn mentions(effect: &Effect, rules: &Rules, subjects: &Subjects<'_>) -> IdVec<SubjectId, Mention> {
    let mut mentions = IdVec::<SubjectId, _>::filled(Mention::default(), subjects.len());
    let qualified = |pattern| subjects.behind(pattern).into_iter().filter(|&it| !subjects.is_unqualified(it));
    let mut settle = |found: &mut dyn Iterator<Item = SubjectId>, verdict| {
        found.for_each(|subject| mentions[subject].verdict = Some(verdict));
    };

    let operators = ALLOCATING_OPERATORS.into_iter().filter(|_| *effect == Effect::Alloc);
    let patterns = rules.sources_of(effect).iter().map(String::as_str).chain(operators);
    settle(&mut patterns.flat_map(|pattern| subjects.perhaps_named_by(pattern)), Named::PerhapsSource);
    let built_in = DEFAULTS.sources_of(effect).iter().flat_map(|pattern| qualified(pattern));
    settle(&mut built_in.filter(|&subject| !subjects.is_namesake(subject)), Named::Source);
    let clean = DEFAULTS.assumptions_about(effect).flat_map(|(_, assumption)| &assumption.functions);
    // By their own names only: an identical function that one is an alias of may start a panic.
    settle(&mut clean.flat_map(|pattern| subjects.names.matching(pattern)), Named::Clean);
    settle(&mut rules.sources_of(effect).iter().flat_map(|pattern| subjects.behind(pattern)), Named::Source);

    let mut vouched = FxHashMap::default();
    for (index, assumption) in rules.assumptions_about(effect) {
        for pattern in &assumption.functions {
            let is_wildcard = subjects.names.is_wildcard(pattern);
            for subject in qualified(pattern) {
                let mention = &mut mentions[subject];
                if is_wildcard {
                    mention.wildcard = Some(index);
                } else if mention.verdict != Some(Named::Clean) {
                    mention.verdict = Some(Named::Assumed(index));
                }
            }
        }
        let callers = assumption.indirect_calls_in.iter().flat_map(|pattern| subjects.qualified(pattern));
        vouched.extend(callers.map(|caller| (caller, index)));
    }
    for (caller, assumptions) in subjects.by_body(&vouched) {
        mentions[caller].indirect_calls = assumptions.last().copied();
    }
    mentions
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Its calls decide.
    Open,
    /// The rules decide, whatever it calls.
    Named(Named),
    /// Its body cannot be seen or believed, though some of its calls may be known.
    Hidden,
    /// Hidden, but its body is clean by the assumption with this index.
    Vouched(usize),
}

pub(super) fn roles(
    effect: &Effect,
    rules: &Rules,
    mentions: &IdVec<SubjectId, Mention>,
    (facts, outside): (&Facts<'_>, &Outside<'_, '_>),
    graph: &Graph,
) -> IdVec<NodeId, Role> {
    let tainted = outside::families_named_by(DEFAULTS.sources_of(effect).iter().chain(rules.sources_of(effect)));
    let is_open = |node: &Node| {
        node.part != Part::Whole
            || graph::readable(facts, node.host).is_some()
            || graph::is_firm_alias(facts.program().module(), node.host)
            || outside.is_clean(node.host, effect, &tainted)
    };
    let role = |node: &Node| match mentions[node.subject] {
        Mention { verdict: Some(named), .. } if !matches!(node.part, Part::Unplaced | Part::Group) => {
            Role::Named(named)
        }
        _ if is_open(node) => Role::Open,
        Mention { wildcard, .. } => wildcard.map_or(Role::Hidden, Role::Vouched),
    };
    graph.values().iter().map(role).collect()
}
