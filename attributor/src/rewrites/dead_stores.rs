//! Stores whose bytes nothing reads go. What they kept alive follows.

use attributor_ir::edit::Edit;
use attributor_ir::{GlobalId, Op};
use rustc_hash::FxHashSet;

use super::Round;
use crate::program::Object;

/// A field of an array with more elements is as good as all of the array.
const MOST_ELEMENTS: u64 = 64;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let places = round.change_each(edit, edit.globals(), |body, edit, round| {
        let (function, mut places) = (body.function(), Vec::new());
        let Some(original) = edit.module().body(function) else { return places };
        for inst in original.insts() {
            if matches!(original[inst].op, Op::Store { .. } | Op::Call(_))
                && body.block_of(inst).is_some()
                && round.facts().is_never_read(function, inst)
            {
                body.remove(inst);
                places.extend(round.facts().places_written_by(function, inst));
                round.note(function, "store removed", "never read");
            }
        }
        places
    });
    let (mut objects, mut pointers) = (FxHashSet::default(), Vec::new());
    for (object, offset, size) in places.into_iter().flatten() {
        if objects.insert(object) {
            pointers.extend(round.facts().pointers_into(object));
        }
        if let Object::Variable(variable) = object {
            forget_field(edit, variable, offset.constant, offset.stride, size);
        }
    }
    pointers.sort_unstable();
    for own in pointers.chunk_by(|first, second| first.0 == second.0) {
        edit.change(own[0].0, |body, _| body.forget_contents(own.iter().map(|pointer| pointer.1)));
    }
}

/// Hides `size` bytes from a debugger, at `start` and at each multiple of `stride` away from there.
fn forget_field(edit: &mut Edit<'_>, variable: GlobalId, start: i64, stride: u64, size: u64) {
    let whole = edit.layout(edit.value_type(variable)).map_or(0, |layout| layout.size);
    let (first, count) = match whole.checked_div(stride) {
        None => (start.cast_unsigned(), 1),
        Some(count @ ..MOST_ELEMENTS) => (i128::from(start).rem_euclid(stride.into()) as u64, count + 1),
        Some(_) => return edit.forget_contents(variable, 0..whole),
    };
    for start in (0..count).map(|index| first.saturating_add(index * stride)) {
        edit.forget_contents(variable, start..start.saturating_add(size));
    }
}
