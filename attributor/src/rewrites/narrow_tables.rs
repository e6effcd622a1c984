//! A constant table of integers gets the narrowest elements that hold its numbers, if it is only ever indexed and loaded.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{Access, Align, CastOp, Constant, GlobalId, IdVec, InstId, Op, Operand, Type, TypeId, Value};

use super::Round;
use super::support::address::Address;
use super::support::contents::constant_variable;
use super::support::integer::{Int, width_of};

/// Less would not pay for a load that extends the sign.
const LEAST_SAVING: usize = 8;

/// A table, and what it could become.
#[derive(Clone)]
struct Table {
    numbers: Vec<Int>,
    old: TypeId,
    new: TypeId,
    /// Gives an old element from a new one.
    extension: CastOp,
    /// The `getelementptr`s that index it, and the loads from those, each with its function.
    elements: Vec<(GlobalId, InstId)>,
    loads: Vec<(GlobalId, InstId)>,
}

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let is_own =
        |global: GlobalId| edit.is_local(global) && !round.is_pinned(global) && edit.module()[global].comdat.is_none();
    let mut tables = IdVec::filled(None, edit.module().globals().len());
    edit.globals()
        .into_iter()
        .filter(|&global| is_own(global))
        .for_each(|global| tables[global] = Table::of(edit, global));
    if tables.values().iter().all(Option::is_none) {
        return;
    }
    let mut mentions = IdVec::<GlobalId, usize>::filled(0, tables.len());
    let census = round.census(edit);
    for user in edit.globals() {
        census.uses(user).for_each(|used| mentions[used] += 1);
        if let Some(body) = edit.body(user).filter(|_| census.uses(user).any(|used| tables[used].is_some())) {
            find_uses(edit, body, &mut tables);
        }
    }
    for global in tables.ids() {
        if let Some(table) = tables[global].take().filter(|table| table.elements.len() == mentions[global]) {
            table.narrow(edit, global);
            round.note(global, "table narrowed", "");
        }
    }
}

/// Notes the uses of each table in `body`, and gives up on those whose elements are not just loaded.
fn find_uses(edit: &Edit<'_>, body: &Draft, tables: &mut IdVec<GlobalId, Option<Table>>) {
    let table_behind = |pointer: Value| match body.op_of(pointer)? {
        Op::Gep { base, .. } if let Operand::Global(global) = base.kind() => Some(global),
        _ => None,
    };
    for inst in body.insts() {
        if let Some(table) = table_behind(inst.into()).and_then(|global| tables[global].as_mut())
            && table.index_of(edit, body, inst).is_some()
        {
            table.elements.push((body.function(), inst));
        }
        body.for_each_use(inst, |value, _| {
            let Some(global) = table_behind(value) else { return };
            match (&mut tables[global], body[inst].op) {
                (Some(table), Op::Load { access, .. }) if access.is_plain() && body[inst].ty == table.old => {
                    table.loads.push((body.function(), inst));
                }
                (table, _) => *table = None,
            }
        });
    }
}

impl Table {
    fn of(edit: &Edit<'_>, global: GlobalId) -> Option<Self> {
        constant_variable(edit, Address { base: global.into(), offset: None })?;
        let Type::Array { element: old @ (TypeId::I16 | TypeId::I32 | TypeId::I64), .. } =
            edit[edit.value_type(global)]
        else {
            return None;
        };
        let (Constant::Aggregate(elements), width) = (edit.constant(edit.initializer(global)?)?, width_of(edit, old)?)
        else {
            return None;
        };
        let number = |&element| {
            if let &Constant::Int(bits) = edit.constant(element)? { Some(Int::new(bits as u64, width)) } else { None }
        };
        let numbers = elements.iter().map(number).collect::<Option<Vec<_>>>()?;
        let choices =
            [(TypeId::I8, 8), (TypeId::I16, 16), (TypeId::I32, 32)].into_iter().filter(|choice| choice.1 < width);
        let mut choices = choices.flat_map(|choice| [CastOp::ZExt, CastOp::SExt].map(|extension| (choice, extension)));
        let ((new, narrow), extension) = choices.find(|&((_, narrow), extension)| {
            numbers.iter().all(|&number| Int::new(number.bits, narrow).cast(extension, width) == Some(number))
        })?;
        let pays = numbers.len() * (width - narrow) as usize / 8 >= LEAST_SAVING;
        pays.then(|| Self { numbers, old, new, extension, elements: Vec::new(), loads: Vec::new() })
    }

    /// The index of the element whose address `inst` gives.
    fn index_of(&self, edit: &Edit<'_>, body: &Draft, inst: InstId) -> Option<Value> {
        let Op::Gep { source, indices, .. } = body[inst].op else { return None };
        let is_array = matches!(edit[source], Type::Array { element, .. } if element == self.old);
        let is_one_element = edit.layout(source).map(|it| it.size) == edit.layout(self.old).map(|it| it.size);
        match body[indices] {
            _ if body[inst].ty != TypeId::PTR => None,
            [index] if is_one_element => Some(index),
            [first, index] if is_array && Int::of(edit, body, first)?.bits == 0 => Some(index),
            _ => None,
        }
    }

    fn narrow(self, edit: &mut Edit<'_>, global: GlobalId) {
        let width = width_of(edit, self.new).expect("it is an integer");
        let align = Align::from_bytes((width / 8).into()).expect("it is a power of two");
        let ty =
            edit.intern_type(Type::Array { len: self.numbers.len() as u64, element: self.new }).expect("it has shrunk");
        let elements = self.numbers.iter().map(|number| Int::new(number.bits, width).intern(edit, self.new)).collect();
        let initializer = edit.intern(ty, Constant::Aggregate(elements));
        edit.set_initializer(global, initializer, align);
        for &(function, inst) in &self.elements {
            edit.change(function, |body, edit| {
                let (index, flags) = (self.index_of(edit, body, inst), body[inst].flags);
                let indices = body.values(index.as_slice());
                body.set_op(inst, Op::Gep { source: self.new, base: global.into(), indices });
                body.set_flags(inst, flags);
            });
        }
        for own in self.elements.chunk_by(|first, second| first.0 == second.0) {
            edit.change(own[0].0, |body, _| body.forget_results(own.iter().map(|element| element.1)));
        }
        for &(function, inst) in &self.loads {
            edit.change(function, |body, _| {
                let Op::Load { ptr, .. } = body[inst].op else { return };
                let value = body.insert_before(inst, Op::Load { ptr, access: Access::plain(align) }, self.new).into();
                body.set_op(inst, Op::Cast { op: self.extension, value });
            });
        }
    }
}
