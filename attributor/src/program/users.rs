//! The users of each argument and instruction.
//!
//! Stack slots are seen through: a store into one is no user, the loads that it reaches are, and a load that resolves
//! to a single value hands its own users to that value. Unreachable blocks use nothing.

use attributor_ir::{BlockId, Body, GlobalId, Id, InstId, Module, Op, Operand, Value};

use super::accesses::{Mention, global_under, is_local_variable};
use super::slots::Slots;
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
    pub fn new(body: &Body, summary: &Summary) -> Self {
        let slots = &summary.slots;
        let mut uses = Vec::with_capacity(body.insts().len());
        let mut ends = vec![0u32; body.insts().len() + summary.param_count + 1];
        let mut last_user = vec![None; ends.len()];
        let mut operands = Vec::new();
        for &block in summary.flow.order() {
            for inst in body.insts_of(block) {
                list_operands(body, slots, inst, &mut operands);
                for number in operands.drain(..).filter_map(|operand| number(body, slots.resolve(operand))) {
                    if last_user[number].replace(inst) != Some(inst) {
                        ends[number] += 1;
                        uses.push((number as u32, User { inst, block }));
                    }
                }
            }
        }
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

/// The uses of addresses in local variables, which [`Users`] does not list. Slots are seen through in the same way.
pub(super) fn mentions(module: &Module, function: GlobalId, body: &Body, summary: &Summary) -> Vec<Mention> {
    let (mut mentions, mut operands) = (Vec::new(), Vec::new());
    for inst in summary.flow.order().iter().flat_map(|&block| body.insts_of(block)) {
        list_operands(body, &summary.slots, inst, &mut operands);
        for address in operands.drain(..).map(|operand| summary.slots.resolve(operand)) {
            if global_under(module, address).is_some_and(|global| is_local_variable(module, global)) {
                mentions.push(Mention { function, inst, address });
            }
        }
    }
    mentions
}

/// Adds the values that `inst` counts as using.
#[inline]
fn list_operands(body: &Body, slots: &Slots, inst: InstId, operands: &mut Vec<Value>) {
    match (&body[inst].op, slots.stores_read_by(inst)) {
        (&Op::Store { ptr, .. }, _) if slots.is_slot(ptr) => {}
        (_, Some(_)) if slots.resolve(inst.into()) != inst.into() => {}
        (_, Some(stores)) => operands.extend(stores.iter().filter_map(|stored| stored.value)),
        (_, None) => body.for_each_operand(inst, |operand| operands.push(operand)),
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
