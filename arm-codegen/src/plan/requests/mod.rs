//! What a module asks of its code generator beyond its instructions: attributes, target features and module flags.
//!
//! Each has a list of the names that are understood, either because they are met or because they only inform the
//! optimiser or another target. Whatever is not listed is refused by name, so a new kind of hardening or a new
//! convention cannot be dropped in silence.

mod attributes;
mod features;
mod flags;

use std::sync::OnceLock;

use attributor_ir::{AttrList, AttrSetId, GlobalId, GlobalKind, Module};
use rustc_hash::{FxHashMap, FxHashSet};

use self::attributes::{Refusal, Scope};
use crate::{Error, Options};

/// The sets of attributes that a call must not have. Most modules have none.
pub struct Requests(FxHashMap<AttrSetId, Refusal>);

impl Requests {
    /// Fails unless all that the module's flags and definitions ask for can be given.
    pub fn check(module: &Module, options: &Options) -> Result<Requests, Error> {
        flags::check(module, options)?;
        let refusal = |id| Some((id, attributes::refusal(&module[id])?));
        let mut refusals: FxHashMap<_, _> = module.attr_sets().filter_map(refusal).collect();
        for id in module.globals().filter(|_| !refusals.is_empty()) {
            if let Some(refusal) = sets_of_definition(module, id).iter().find_map(|set| refusals.get(set)) {
                return Err(refusal.error().within(&module[id]));
            }
        }
        refusals.retain(|_, refusal| refusal.scope == Scope::Calls);
        Ok(Requests(refusals))
    }

    /// Fails unless a call of so many `arguments` can be made with `attrs`, which are its own or its callee's.
    pub fn check_call(&self, attrs: &AttrList, arguments: usize) -> Result<(), Error> {
        if self.0.is_empty() {
            return Ok(());
        }
        sets_of(attrs, arguments).find_map(|set| self.0.get(&set)).map_or(Ok(()), |refusal| Err(refusal.error()))
    }
}

fn sets_of(attrs: &AttrList, parameters: usize) -> impl Iterator<Item = AttrSetId> {
    [attrs.function, attrs.ret].into_iter().chain((0..parameters).map(|position| attrs.param(position)))
}

/// The attributes of `id`, if the object is to define it.
fn sets_of_definition(module: &Module, id: GlobalId) -> Vec<AttrSetId> {
    let global = &module[id];
    match &global.kind {
        _ if !global.is_defined_here() => Vec::new(),
        GlobalKind::Variable(variable) => vec![variable.attrs],
        GlobalKind::Function(header) => {
            sets_of(&module[header.attrs], module.signature(global.value_type).params.len()).collect()
        }
        _ => Vec::new(),
    }
}

/// Names in some lists. Those of one list are separated by spaces, and a final `*` stands for any ending.
struct Names {
    lists: &'static [&'static str],
    /// The whole names, and the starts of the others.
    index: OnceLock<(FxHashSet<&'static str>, Vec<&'static str>)>,
}

impl Names {
    const fn of(lists: &'static [&'static str]) -> Names {
        Names { lists, index: OnceLock::new() }
    }

    fn contains(&self, name: &str) -> bool {
        let entries = || self.lists.iter().flat_map(|list| list.split(' '));
        let index = || (entries().collect(), entries().filter_map(|entry| entry.strip_suffix('*')).collect());
        let (whole, starts) = self.index.get_or_init(index);
        whole.contains(name) || starts.iter().any(|start| name.starts_with(start))
    }
}
