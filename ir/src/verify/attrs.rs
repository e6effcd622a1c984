//! That the attributes of a result or a parameter fit its type and its position.

use crate::spelling::type_name;
use crate::tables::Tables;
use crate::text::{Result, abbreviate, ensure, fail};
use crate::{Attr, AttrSet, AttrSetId, Type, TypeId};

/// Checks a function's or a call's result, then its parameters or arguments, each with its attributes.
#[inline]
pub(crate) fn check_attrs(
    tables: &Tables<'_>,
    result: (TypeId, AttrSetId),
    params: impl Iterator<Item = (TypeId, AttrSetId)>,
    at: usize,
) -> Result<()> {
    if let Some(keyword) = only_for_parameters(&tables.attr_sets[result.1]) {
        fail!(at, "`{keyword}` does not apply to a result");
    }
    let mut has_returned = false;
    for (ty, id) in
        [result].into_iter().chain(params).filter(|&(_, id)| id != AttrSetId::EMPTY && id != AttrSetId::NOUNDEF)
    {
        let set = &tables.attr_sets[id];
        if let Some(keyword) = misfit(tables, set, ty) {
            fail!(at, "`{keyword}` does not apply to `{}`", abbreviate(type_name(tables, ty).as_bytes()));
        }
        ensure!(!set.has(Attr::ZeroExt) || !set.has(Attr::SignExt), at, "`zeroext` and `signext` exclude each other");
        ensure!(set.byval.is_none() || set.sret.is_none(), at, "`byval` and `sret` exclude each other");
        if set.has(Attr::Returned) {
            ensure!(!std::mem::replace(&mut has_returned, true), at, "only one parameter can be `returned`");
            let fits = ty == result.0 || tables.lanes(ty).is_some() && tables.lanes(result.0).is_some();
            ensure!(fits, at, "a `returned` parameter must have the type of the result");
        }
    }
    Ok(())
}

/// An attribute in `set` that says what a function does with an argument.
fn only_for_parameters(set: &AttrSet) -> Option<&'static str> {
    let flags = [Attr::Returned, Attr::ReadNone, Attr::ReadOnly, Attr::WriteOnly, Attr::Writable];
    first_of(
        set,
        &flags,
        &[("byval", set.byval.is_some()), ("sret", set.sret.is_some()), ("captures", set.captures.is_some())],
    )
}

/// An attribute in `set` that no value of type `ty` can have.
fn misfit(tables: &Tables<'_>, set: &AttrSet, ty: TypeId) -> Option<&'static str> {
    let for_integers = || first_of(set, &[Attr::ZeroExt, Attr::SignExt], &[]);
    let for_pointers = || {
        let valued = [
            ("align", set.align.is_some()),
            ("dereferenceable", set.dereferenceable != 0),
            ("dereferenceable_or_null", set.dereferenceable_or_null != 0),
            ("byval", set.byval.is_some()),
            ("sret", set.sret.is_some()),
            ("captures", set.captures.is_some()),
        ];
        first_of(set, &[Attr::NonNull, Attr::NoAlias, Attr::ReadNone, Attr::ReadOnly, Attr::Writable], &valued)
    };
    let scalar = &tables[tables.scalar(ty)];
    if set.range.is_some_and(|range| *scalar != Type::Int(range.bits)) {
        return Some("range");
    }
    match scalar {
        Type::Int(_) => for_pointers(),
        Type::Ptr { .. } => for_integers(),
        _ => for_integers().or_else(for_pointers),
    }
}

/// The keyword of the first of `flags` that `set` has, or else of the first of the `valued` that is present.
#[inline]
fn first_of(set: &AttrSet, flags: &[Attr], valued: &[(&'static str, bool)]) -> Option<&'static str> {
    let flagged = flags.iter().find(|&&attr| set.has(attr)).map(|attr| attr.keyword());
    flagged.or_else(|| valued.iter().find_map(|&(keyword, is_present)| is_present.then_some(keyword)))
}
