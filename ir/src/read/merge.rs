//! Joins the runs into one module, and settles what a run could not know about the others.

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::outline::Outline;
use crate::renumber::{IdMap, Renumbering};
use crate::spelling::type_name;
use crate::tables::{Additions, Tables};
use crate::text::{Cursor, Result, Symbol, abbreviate, ensure, fail};
use crate::{BlockId, Constant, Global, GlobalId, Id, IdVec, Name, SourceOffset, TypeId};

/// What parsing consecutive globals gives.
pub(super) struct Run {
    pub(super) globals: Vec<Global>,
    pub(super) additions: Additions,
    pub(super) deferred: Deferred,
}

/// What a run took on trust.
#[derive(Default)]
pub(super) struct Deferred {
    /// Where it has read the name of a type.
    pub(super) type_mentions: Vec<u32>,
    /// Each mention of a global, with the type that it was written with.
    pub(super) global_uses: Vec<GlobalUse>,
    /// Where the label of each `blockaddress` is. Until the merge, a constant's block is an index into this.
    pub(super) block_labels: Vec<usize>,
    /// Intrinsics that are called but not declared, and where. Their ids follow those of the outline's globals.
    pub(super) intrinsics: IndexMap<(Name, TypeId), SourceOffset, FxBuildHasher>,
}

pub(super) struct GlobalUse {
    pub(super) global: GlobalId,
    pub(super) ty: TypeId,
    pub(super) at: u32,
    pub(super) role: Role,
}

/// What a global is mentioned as.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Address,
    /// With the signature of the call.
    Callee(TypeId),
    /// The function that Objective-C's reference counting calls on the result of another call.
    AttachedCall,
}

pub(super) fn merge<'a>(
    outline: &Outline<'_>,
    mut root: Tables<'a>,
    mut runs: Vec<Run>,
) -> Result<(Tables<'a>, IdVec<GlobalId, Global>)> {
    let mut globals = IdVec::from(Vec::with_capacity(outline.globals.len()));
    let run_lens: Vec<usize> = runs.iter().map(|run| run.globals.len()).collect();
    runs.iter_mut().flat_map(|run| run.globals.drain(..)).for_each(|global| _ = globals.push(global));

    let mut labels = Labels { text: outline.text, globals: &globals, by_function: FxHashMap::default() };
    let mut intrinsics = IndexMap::<_, _, FxBuildHasher>::default();
    let mut maps = Vec::with_capacity(runs.len());
    for Run { mut additions, deferred, .. } in runs {
        labels.resolve(&mut additions, &deferred.block_labels)?;
        // No constant can mention an undeclared intrinsic, so these ids can wait until their types are known.
        let mut map = root.absorb(additions, IdMap::keeping(globals.len()));
        for ((name, signature), offset) in deferred.intrinsics {
            let entry = intrinsics.entry((name, map.types.get(signature)));
            map.globals.push(GlobalId::new(globals.len() + entry.index()));
            entry.or_insert(offset);
        }
        maps.push((map, deferred.global_uses));
    }

    let mut rest = globals.values_mut();
    let parts: Vec<_> = run_lens.iter().filter_map(|&len| rest.split_off_mut(..len)).zip(&maps).collect();
    parts.into_par_iter().for_each(|(part, (map, _))| part.iter_mut().for_each(|global| map.apply_to_global(global)));

    for (map, uses) in &maps {
        check_uses(uses, map, &globals, &root)?;
    }
    for ((name, signature), offset) in intrinsics {
        globals.push(Global::declaration(name, signature, offset));
    }
    Ok((root, globals))
}

fn check_uses(
    uses: &[GlobalUse],
    map: &Renumbering,
    globals: &IdVec<GlobalId, Global>,
    tables: &Tables<'_>,
) -> Result<()> {
    for used in uses {
        let (global, written) = (&globals[used.global], map.types.get(used.ty));
        ensure!(
            global.pointer_type == written,
            used.at as usize,
            "`@{}` has type `{}`, not `{}`",
            abbreviate(global.name.as_bytes()),
            type_name(tables, global.pointer_type),
            type_name(tables, written)
        );
        match used.role {
            Role::Address if global.is_intrinsic() => fail!(used.at as usize, "an intrinsic has no address"),
            Role::Callee(signature) if global.is_intrinsic() && map.types.get(signature) != global.value_type => {
                fail!(used.at as usize, "an intrinsic must be called with its declared signature")
            }
            _ => {}
        }
    }
    Ok(())
}

/// The blocks of the functions that some `blockaddress` mentions.
struct Labels<'a> {
    text: &'a [u8],
    globals: &'a IdVec<GlobalId, Global>,
    by_function: FxHashMap<GlobalId, FxHashMap<Symbol<'a>, BlockId>>,
}

impl Labels<'_> {
    fn resolve(&mut self, additions: &mut Additions, label_positions: &[usize]) -> Result<()> {
        for (_, constant) in &mut additions.constants.values {
            let Constant::BlockAddress { function, block } = constant else { continue };
            let at = label_positions[block.index()];
            let blocks = self.by_function.entry(*function).or_insert_with(|| {
                let body = self.globals[*function].as_function().and_then(|function| function.body.as_ref());
                let labels = body.into_iter().flat_map(|body| body.spelling.blocks.iter());
                labels.map(|(block, label)| (label.symbol(self.text), block)).collect()
            });
            let label = Cursor::new(self.text, at).symbol(b'%')?;
            *block = match blocks.get(&label) {
                Some(&BlockId::ENTRY) => fail!(at, "the address of an entry block cannot be taken"),
                Some(&found) => found,
                None => fail!(at, "the function has no block `%{label}`"),
            };
        }
        Ok(())
    }
}
