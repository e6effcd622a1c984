//! Where each global variable of the source is: in one object, in several, in part, or only as a constant.

use attributor_ir::{GlobalId, Module, Node};
use gimli::write::Expression;
use rustc_hash::FxHashMap;

use super::expression::{Cell, Formula, Fragment, Step, location};
use super::sections::is_linkable;
use super::{bits_of, child, children, scope_of, units};

/// What all units share about global variables.
#[derive(Default)]
pub struct Globals<'m> {
    /// The expressions of each `DIGlobalVariable`, and the object that each is about, if any.
    parts: FxHashMap<Node<'m>, Vec<(Node<'m>, Option<GlobalId>)>>,
    /// The static variables of each function.
    statics: FxHashMap<Node<'m>, Vec<Node<'m>>>,
}

type Piece = (Fragment, Formula, [Cell; 2]);

impl<'m> Globals<'m> {
    pub fn of(module: &'m Module) -> Globals<'m> {
        let linkable = module.globals().filter(|&id| is_linkable(module, id));
        let attached: Vec<_> =
            linkable.flat_map(|id| module.debug_variables(id).into_iter().map(move |part| (part, Some(id)))).collect();
        let (mut globals, objects) = (Globals::default(), FxHashMap::from_iter(attached.iter().copied()));
        let listed = units(module).flat_map(|unit| children(unit, "globals")).filter(|it| !objects.contains_key(it));
        for (part, object) in listed.map(|part| (part, None)).chain(attached) {
            let Some((variable, expression)) = child(part, "var").zip(child(part, "expr")) else { continue };
            let parts = globals.parts.entry(variable).or_default();
            parts.push((expression, object));
            if let (1, Some(function)) = (parts.len(), scope_of(variable).filter(|it| it.kind() == "DISubprogram")) {
                globals.statics.entry(function).or_default().push(variable);
            }
        }
        globals
    }

    pub fn statics_of(&self, function: Node<'m>) -> &[Node<'m>] {
        self.statics.get(&function).map_or(&[], |statics| statics)
    }

    pub fn location(&self, module: &Module, variable: Node<'m>) -> Option<Expression> {
        let (size, mut pieces) = (bits_of(variable).unwrap_or(0), Vec::new());
        for &(expression, object) in self.parts.get(&variable)? {
            let fragment = Fragment::of(expression, size);
            match object {
                Some(object) => pieces.extend(in_object(module, object, expression, fragment)),
                None => pieces.extend(constant(expression, fragment)),
            }
        }
        pieces.sort_by_key(|piece| piece.0);
        pieces.dedup_by(|next, last| next.0 == last.0 || next.0.start < last.0.end);
        location(size, pieces.iter().map(|(fragment, formula, cells)| (*fragment, formula, *cells)))
    }
}

/// What `object` holds of `fragment`. Bytes that have lost a store are left out.
fn in_object(module: &Module, object: GlobalId, expression: Node<'_>, fragment: Fragment) -> Vec<Piece> {
    let cell = if module[object].thread_local.is_some() { Cell::ThreadLocal(object) } else { Cell::Global(object, 0) };
    let mut stale = module.stale_bytes(object).to_vec();
    match Formula::of(expression, true, &[32], 1, fragment.bits()) {
        Some(formula) if stale.is_empty() => return vec![(fragment, formula, [cell; 2])],
        Some(Formula::Address(steps)) if steps == [Step::Cell(0)] => stale.sort_by_key(|bytes| bytes.start),
        _ => return Vec::new(),
    }
    let bit = |byte: u64| fragment.start.saturating_add(byte.saturating_mul(8)).min(fragment.end);
    let (mut pieces, mut start) = (Vec::new(), 0);
    for hole in stale.into_iter().chain(std::iter::once(u64::MAX..u64::MAX)) {
        if bit(start) < bit(hole.start) {
            let address = Formula::Address(vec![Step::Cell(0), Step::Int(start as u32), Step::Op(gimli::DW_OP_plus)]);
            pieces.push((Fragment { start: bit(start), end: bit(hole.start) }, address, [cell; 2]));
        }
        start = start.max(hole.end);
    }
    pieces
}

fn constant(expression: Node<'_>, fragment: Fragment) -> Option<Piece> {
    let [_, value, last, ..] = Vec::from_iter(expression.fields())[..] else { return None };
    let value = value.value().as_int().filter(|_| last.text == "DW_OP_stack_value" && fragment.bits() <= 64)?;
    let cells = [0, 32].map(|low| Cell::Int((value >> low) as u32));
    Some((fragment, Formula::Parts(fragment.bits().div_ceil(32) as usize), cells))
}
