//! Which global each name stands for.
//!
//! A [`GlobalId`] here counts through the globals of all modules, in order. So does a [`ComdatId`].

use std::cmp::Reverse;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::LinkError;
use crate::assembly::symbols::symbols_in_assembly;
use crate::global_uses::AssemblyNames;
use crate::{Comdat, ComdatId, ComdatKind, Global, GlobalId, GlobalKind, Id, IdVec, Linkage, Module, Name, Type};

/// How firmly a global claims its name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    WeakReference,
    Reference,
    /// An `available_externally` copy of a definition that is elsewhere.
    Copy,
    /// A definition in a comdat that another file supplies.
    Discarded,
    LinkOnce,
    Weak,
    Common {
        bytes: u64,
    },
    Strong,
}

#[derive(Clone, Copy)]
struct Candidate<'m> {
    id: GlobalId,
    module: &'m Module,
    global: &'m Global,
    claim: Claim,
}

#[derive(Default)]
pub(super) struct Resolution {
    /// The global that takes each one's place, which is itself if it is chosen or local.
    pub(super) choices: IdVec<GlobalId, GlobalId>,
    /// Whether each global is in a comdat that an earlier or larger one replaces.
    is_discarded: IdVec<GlobalId, bool>,
    /// The first global of each module.
    module_starts: Vec<GlobalId>,
    /// The comdat that takes each one's place.
    pub(super) comdats: IdVec<ComdatId, ComdatId>,
}

impl Resolution {
    pub(super) fn of(modules: &[Module]) -> Result<Self, LinkError> {
        let mut resolution = Self { comdats: choose_comdats(modules), ..Self::default() };
        let mut by_symbol = IndexMap::<_, SmallVec<[Candidate<'_>; 1]>, FxBuildHasher>::default();
        let mut first_comdat = 0;
        for module in modules {
            resolution.module_starts.push(resolution.choices.next_id());
            for global in module.globals.values() {
                let comdat = owner(module, global).comdat.map(|comdat| ComdatId::new(first_comdat + comdat.index()));
                let is_discarded = comdat.is_some_and(|comdat| resolution.comdats[comdat] != comdat);
                let id = resolution.is_discarded.push(is_discarded);
                resolution.choices.push(id);
                if !global.linkage.is_local() && !global.is_unnamed {
                    let candidate = Candidate { id, module, global, claim: claim(module, global, is_discarded) };
                    // Two releases of LLVM may give one intrinsic different signatures.
                    let signature = global.is_intrinsic().then(|| module.type_name(global.value_type));
                    by_symbol.entry((symbol(module, global), signature)).or_default().push(candidate);
                }
            }
            first_comdat += module.comdats.len();
        }
        for candidates in by_symbol.values() {
            let chosen = candidates.iter().min_by_key(|one| Reverse(one.claim)).expect("a symbol has a candidate");
            for other in candidates.iter().filter(|other| other.id != chosen.id) {
                check_gives_way(other, chosen)?;
                resolution.choices[other.id] = chosen.id;
            }
        }
        Ok(resolution)
    }

    /// Whether the definition `key`, which a reference in the file of `user` has led to, is that file's own and stays.
    pub(super) fn is_own_and_chosen(&self, key: GlobalId, user: GlobalId) -> bool {
        let module = |global| self.module_starts.partition_point(|&start| start <= global);
        module(key) == module(user) && self.is_chosen(key)
    }

    /// Whether `global` belongs in the program even if nothing refers to it.
    pub(super) fn is_chosen(&self, global: GlobalId) -> bool {
        self.choices[global] == global && !self.is_discarded[global]
    }
}

/// The function or variable that `global` is, or is an alias of.
fn owner<'m>(module: &'m Module, global: &'m Global) -> &'m Global {
    match global.kind {
        GlobalKind::Alias { target } => module.base_of(target).map_or(global, |base| owner(module, &module[base])),
        _ => global,
    }
}

/// The name that `global` is linked by. A leading byte 1 only says that the target's prefix is already there.
fn symbol<'m>(module: &Module, global: &'m Global) -> &'m [u8] {
    let verbatim: &[u8] = if module.data_layout.prefixes_underscore { b"\x01_" } else { b"\x01" };
    global.name.0.strip_prefix(verbatim).unwrap_or(&global.name.0)
}

fn size(module: &Module, global: &Global) -> u64 {
    module.layout(global.value_type).map_or(0, |layout| layout.size)
}

fn claim(module: &Module, global: &Global, is_discarded: bool) -> Claim {
    match global.linkage {
        Linkage::ExternWeak => Claim::WeakReference,
        _ if global.is_declaration() => Claim::Reference,
        Linkage::AvailableExternally => Claim::Copy,
        _ if is_discarded => Claim::Discarded,
        Linkage::LinkOnce | Linkage::LinkOnceOdr => Claim::LinkOnce,
        Linkage::Weak | Linkage::WeakOdr | Linkage::Appending => Claim::Weak,
        Linkage::Common => Claim::Common { bytes: size(module, global) },
        Linkage::External | Linkage::Internal | Linkage::Private => Claim::Strong,
    }
}

fn check_gives_way(other: &Candidate<'_>, chosen: &Candidate<'_>) -> Result<(), LinkError> {
    let appended = |one: &Candidate<'_>| match one.module[one.global.value_type] {
        Type::Array { element, .. } if one.global.linkage == Linkage::Appending => Some(one.module.type_name(element)),
        _ => None,
    };
    let pointer = |one: &Candidate<'_>| one.module[one.global.pointer_type].clone();
    let cause = if other.claim == Claim::Strong {
        "is defined twice"
    } else if other.global.thread_local.is_some() != chosen.global.thread_local.is_some() {
        "is thread-local in only one of two files"
    } else if pointer(other) != pointer(chosen) {
        "is in two address spaces"
    } else if appended(other) != appended(chosen) {
        "cannot be appended to a global of another kind"
    } else {
        return Ok(());
    };
    let (first, second) = if other.id < chosen.id { (other, chosen) } else { (chosen, other) };
    let [first, second] = [first, second].map(|one| one.module.position(one.global.offset));
    Err(LinkError::Conflict { name: chosen.global.name.clone(), cause, first, second })
}

fn choose_comdats(modules: &[Module]) -> IdVec<ComdatId, ComdatId> {
    let all = modules.iter().flat_map(|module| module.comdats.values().iter().map(move |comdat| (module, comdat)));
    let mut chosen = FxHashMap::default();
    for (index, (module, comdat)) in all.clone().enumerate() {
        let bytes = match comdat.kind {
            ComdatKind::Largest => module.global_named(&comdat.name.0).map_or(0, |key| size(module, &module[key])),
            _ => 0,
        };
        let best = chosen.entry(&comdat.name).or_insert((bytes, index));
        if bytes > best.0 {
            *best = (bytes, index);
        }
    }
    let choose = |(index, (_, comdat)): (usize, (_, &Comdat))| {
        ComdatId::new(if comdat.kind == ComdatKind::NoDeduplicate { index } else { chosen[&comdat.name].1 })
    };
    all.enumerate().map(choose).collect()
}

/// Renames the locals that only another file's assembly names. Says why that is not enough, if it is not.
pub(super) fn part_from_assembly(modules: &mut [Module]) -> Option<String> {
    let mut users = FxHashMap::<Name, Vec<usize>>::default();
    for (index, module) in modules.iter().enumerate() {
        symbols_in_assembly(module)
            .into_iter()
            .for_each(|word| users.entry(Name(word.as_bytes().into())).or_default().push(index));
    }
    let mut clash = None;
    for index in (0..modules.len()).filter(|_| !users.is_empty()) {
        for id in modules[index].globals() {
            let global = &modules[index][id];
            let Some(users) = users.get(&global.name).filter(|_| global.linkage.is_local() && !global.is_unnamed)
            else {
                continue;
            };
            if !users.contains(&index) {
                modules[index].globals[id].name = Name([global.name.as_bytes(), b".1"].concat().into());
                continue;
            }
            let is_public_in =
                |other: &Module| other.global_named(&global.name.0).is_some_and(|it| !other[it].linkage.is_local());
            let other = (0..modules.len())
                .find(|&other| other != index && (users.contains(&other) || is_public_in(&modules[other])));
            clash = clash.or_else(|| {
                let [home, other] = [index, other?].map(|it| &modules[it].files[0].name);
                Some(format!(
                    "the `{}` of {other} clashes with the one that the assembly in {home} uses; rename one",
                    global.name
                ))
            });
        }
    }
    clash
}

/// Gives a new name to each local whose name a public global or an earlier local has.
pub(super) fn rename_locals(program: &mut Module) -> Result<(), LinkError> {
    let is_public = |global: &GlobalId| !program[*global].linkage.is_local() && !program[*global].is_unnamed;
    let (public, local): (Vec<_>, Vec<_>) = program.globals().partition(is_public);
    // Assembly may know these by name.
    let pinned: FxHashSet<_> = program.used_globals().collect();
    let assembly = AssemblyNames::of(program);
    let (fixed, free): (Vec<_>, Vec<_>) =
        local.into_iter().partition(|global| pinned.contains(global) && assembly.may_name(&program[*global]));

    let mut owners = FxHashMap::default();
    for global in public.into_iter().chain(fixed) {
        if let Some(other) = owners.insert(program[global].name.clone(), global)
            && program[global].linkage.is_local()
        {
            let [first, second] =
                [other.min(global), other.max(global)].map(|one| program.position(program[one].offset));
            let cause = "names two globals, and assembly mentions it";
            return Err(LinkError::Conflict { name: program[global].name.clone(), cause, first, second });
        }
    }
    let mut clashing = free;
    clashing.retain(|&global| *owners.entry(program[global].name.clone()).or_insert(global) != global);
    let mut suffixes = FxHashMap::<Name, u32>::default();
    for global in clashing {
        let name = &mut program.globals[global].name;
        let (stem, suffix) = (name.clone(), suffixes.entry(name.clone()).or_default());
        while owners.contains_key(name) {
            *suffix += 1;
            *name = Name([stem.as_bytes(), format!(".{suffix}").as_bytes()].concat().into());
        }
        owners.insert(name.clone(), global);
    }
    Ok(())
}
