//! Writes a module back as text, with new attributes on its definitions.
//!
//! The text that was read is copied, and only the attribute lists that change are spliced. Comments, metadata and
//! everything that this crate does not model therefore survive. An attribute group may be shared with other functions
//! and calls, so none is ever changed: a function whose attributes change gets a new one at the end of the file.
//!
//! A linked program has no one text until [`flatten`] makes it one.

mod attrs;
mod dialect;
mod flatten;
mod splice;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use self::attrs::Rewriter;
pub use self::dialect::Dialect;
use self::splice::{Splice, Splicer};
use crate::spelling::Spelling;
use crate::text::Span;
use crate::{AttrList, AttrSet, AttrSetId, GlobalId, Id, Module};

/// The functions whose attributes are spelled at a time.
const BATCH: usize = 256;

const MISPLACED: &str = "an edit is not to a position of a defined function";

/// Where on a function an attribute goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AttrPosition {
    /// On the result.
    Return,
    /// On the parameter at this position.
    Param(u32),
    /// On the function itself.
    Function,
}

/// Attributes to add to defined functions when a module is written.
///
/// They are combined with the written ones, and the stronger of two wins: the larger `align` or `dereferenceable`, the
/// intersection of two `memory` or `captures`, `readnone` for `readonly` with `writeonly`. The classes of two
/// `nofpclass` are united, and a new `range` or string attribute replaces the old. `writable` is dropped where it would
/// contradict the result. Attributes that hold a type or arguments that are not modelled cannot be added.
///
/// ```
/// use attributor_ir::{Attr, AttrEdits, AttrPosition, Module};
///
/// let module = Module::parse("define ptr @id(ptr %p) { ret ptr %p }\n")?;
/// let id = module.global_named("id").unwrap();
/// let mut edits = AttrEdits::new();
/// edits.at(id, AttrPosition::Param(0)).insert(Attr::Returned);
/// edits.at(id, AttrPosition::Function).insert(Attr::NoUnwind);
///
/// let mut text = Vec::new();
/// module.write(&edits, &mut text)?;
/// assert_eq!(text, b"define ptr @id(ptr returned %p) #0 { ret ptr %p }\n\nattributes #0 = { nounwind }\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct AttrEdits {
    functions: BTreeMap<GlobalId, Vec<(AttrPosition, Arc<AttrSet>)>>,
    /// Sets are large and few are distinct, so each is shared once the next has been asked for.
    distinct: IndexSet<Arc<AttrSet>, FxBuildHasher>,
    last_lent: Option<(GlobalId, usize)>,
}

impl AttrEdits {
    /// No edits.
    pub fn new() -> Self {
        Self::default()
    }

    /// The attributes to add at `position` of `function`; empty at first.
    pub fn at(&mut self, function: GlobalId, position: AttrPosition) -> &mut AttrSet {
        if let Some((_, set)) = self.last_lent.and_then(|(last, index)| self.functions.get_mut(&last)?.get_mut(index)) {
            let (index, _) = self.distinct.insert_full(set.clone());
            *set = self.distinct[index].clone();
        }
        let sets = self.functions.entry(function).or_default();
        let index = sets.binary_search_by_key(&position, |entry| entry.0).unwrap_or_else(|index| {
            sets.insert(index, (position, Arc::default()));
            index
        });
        self.last_lent = Some((function, index));
        Arc::make_mut(&mut sets[index].1)
    }
}

/// Writing.
impl Module {
    /// Writes the text that was read, with `edits` applied in its [`Dialect`].
    ///
    /// A program that was linked, internalised or edited is written as one file, in which some things have new names.
    ///
    /// # Errors
    /// Besides those of `out`: [`io::ErrorKind::InvalidInput`], before anything is written, if an edit is to anything
    /// but a position of a defined function, if linked files disagree about a module flag that must agree, or if
    /// [`Module::redirect_uses`] or [`Module::withdraw`] has changed the module.
    pub fn write(&self, edits: &AttrEdits, out: impl Write) -> io::Result<()> {
        if !self.is_as_written {
            let (flat, edits) = self.flattened(edits)?;
            return flat.write(&edits, out);
        }
        let functions: Option<Vec<_>> = edits.functions.iter().map(|(&id, sets)| self.edited(id, sets)).collect();
        let functions = functions.ok_or_else(|| invalid(MISPLACED))?;
        let mut splicer = Splicer::new(&self.files[0], out);
        let mut ready = Vec::new();
        // Each batch is spelled while the one before it is written.
        for batch in functions.chunks(BATCH) {
            let earlier = std::mem::take(&mut ready);
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| ready = batch.par_iter().map(|function| function.splices(self)).collect());
                splicer.write(earlier.into_iter().flatten())
            })?;
        }
        splicer.write(ready.into_iter().flatten())?;
        splicer.finish()
    }

    /// The program as it reads from its one text, which checks that text, and `edits` for it.
    fn flattened(&self, edits: &AttrEdits) -> io::Result<(Self, AttrEdits)> {
        let flat = Self::parse_with_layout("the linked program", flatten::flatten(self)?, &self.data_layout)
            .map_err(|error| invalid(&error.to_string()))?;
        // Definitions keep their order, while declarations of intrinsics may come and go.
        let definitions = |module: &Self| Vec::from_iter(module.globals().filter(|&id| module.body(id).is_some()));
        let (old, new) = (definitions(self), definitions(&flat));
        let moved = |(id, sets): (&GlobalId, &Vec<_>)| Some((new[old.binary_search(id).ok()?], sets.clone()));
        let functions = edits.functions.iter().map(moved).collect::<Option<_>>().ok_or_else(|| invalid(MISPLACED))?;
        Ok((Self { dialect: self.dialect, ..flat }, AttrEdits { functions, ..AttrEdits::new() }))
    }

    /// Nothing unless `function` is defined, and has every position that `sets` name.
    fn edited<'a>(&'a self, function: GlobalId, sets: &'a [(AttrPosition, Arc<AttrSet>)]) -> Option<Edited<'a>> {
        let definition = self.globals.values().get(function.index())?.as_function()?;
        let (spelling, written) = (&definition.body.as_ref()?.spelling, &self[definition.attrs]);
        let is_missing =
            |position| matches!(position, AttrPosition::Param(index) if index as usize >= spelling.params.len());
        (!sets.iter().any(|entry| is_missing(entry.0))).then_some(Edited { spelling, written, sets })
    }
}

/// A definition, and the attributes to add to it.
struct Edited<'a> {
    spelling: &'a Spelling,
    written: &'a AttrList,
    sets: &'a [(AttrPosition, Arc<AttrSet>)],
}

impl Edited<'_> {
    /// In the order of the text.
    fn splices(&self, module: &Module) -> Vec<Splice> {
        let Self { spelling, written, sets } = *self;
        let added = |position| sets.binary_search_by_key(&position, |entry| entry.0).ok().map(|index| &*sets[index].1);
        let rewriter = Rewriter::new(module, &module[written.function], added(AttrPosition::Function));
        let splice = |position, span: Span, old: AttrSetId| {
            let attrs = rewriter.rewrite(position, span, &module[old], added(position))?;
            Some(Splice { replaces: span.range(), attrs, is_group: position == AttrPosition::Function })
        };
        let params = spelling.params.iter().enumerate();
        let params =
            params.map(|(index, param)| splice(AttrPosition::Param(index as u32), param.attrs, written.param(index)));
        let ret = splice(AttrPosition::Return, spelling.ret_attrs, written.ret);
        let own = splice(AttrPosition::Function, spelling.function_attrs, written.function);
        [ret].into_iter().chain(params).chain([own]).flatten().collect()
    }
}

fn invalid(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, cause)
}
