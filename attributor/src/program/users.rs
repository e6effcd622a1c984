//! The users of each argument and instruction.
//!
//! Stack slots are seen through: a store into one is no user, the loads that it reaches are, and a load that resolves
//! to a single value hands its own users to that value. Unreachable blocks use nothing.

use attributor_ir::{BlockId, Body, Id, InstId, Op, Operand, Value};

use super::summary::Summary;

/// An instruction that uses a value. See [`Definition::users`](super::Definition::users).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct User {
    /// The instruction.
    pub inst: InstId,
    /// The block that holds it.
    pub block: BlockId,
}

pub(super) struct Users {
    /// For each instruction and then each argument, its first user; then the number of users.
    starts: Vec<u32>,
    /// An instruction appears once for each value that it uses.
    users: Vec<User>,
}

impl Users {
    /// Shows `constant` the uses that are not listed: those of globals and constants.
    pub fn new(body: &Body, summary: &Summary, mut constant: impl FnMut(InstId, Value)) -> Self {
        let mut uses = Vec::with_capacity(body.insts().len());
        let mut ends = vec![0u32; body.insts().len() + summary.param_count + 1];
        let mut last_user = vec![None; ends.len()];
        for_each_use(body, summary, |user, operand| match number(body, operand) {
            Some(number) if last_user[number].replace(user.inst) != Some(user.inst) => {
                ends[number] += 1;
                uses.push((number as u32, user));
            }
            Some(_) => {}
            None => constant(user.inst, operand),
        });
        (1..ends.len()).for_each(|number| ends[number] += ends[number - 1]);
        let mut users = vec![User { inst: InstId::new(0), block: BlockId::ENTRY }; uses.len()];
        for &(number, user) in uses.iter().rev() {
            ends[number as usize] -= 1;
            users[ends[number as usize] as usize] = user;
        }
        Self { starts: ends, users }
    }

    #[inline]
    pub fn of(&self, body: &Body, value: Value) -> &[User] {
        let range = |number: usize| self.starts[number] as usize..self.starts[number + 1] as usize;
        number(body, value).map_or(&[], |number| &self.users[range(number)])
    }
}

/// Shows `visit` each instruction with each value that it counts as using, in reverse postorder.
#[inline]
pub(super) fn for_each_use(body: &Body, summary: &Summary, mut visit: impl FnMut(User, Value)) {
    let slots = &summary.slots;
    for &block in summary.flow.order() {
        for inst in body.insts_of(block) {
            let mut visit = |operand| visit(User { inst, block }, slots.resolve(operand));
            match (&body[inst].op, slots.stores_read_by(inst)) {
                (&Op::Store { ptr, .. }, _) if slots.is_slot(ptr) => {}
                (_, Some(_)) if slots.resolve(inst.into()) != inst.into() => {}
                (_, Some(stores)) => stores.iter().filter_map(|stored| stored.value).for_each(visit),
                (_, None) => body.for_each_operand(inst, &mut visit),
            }
        }
    }
}

#[inline]
fn number(body: &Body, value: Value) -> Option<usize> {
    match value.kind() {
        Operand::Inst(inst) => Some(inst.index()),
        Operand::Arg(index) => Some(body.insts().len() + index as usize),
        Operand::Global(_) | Operand::Const(_) => None,
    }
}
