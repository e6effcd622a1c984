//! A loop goes if it must end, has no effect, and computes nothing for later.

use attributor_ir::edit::{Draft, Edit, Predecessors};
use attributor_ir::graph::Loops;
use attributor_ir::{Attr, BlockId, InstFlags, InstId, Intrinsic, Op};
use rustc_hash::FxHashSet;

use super::Round;
use super::support::calls::{function_attrs, intrinsic, is_removable};
use super::support::integer::unanimous;

pub fn apply(body: &mut Draft, edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let (order, mut rank) = (body.reverse_postorder(), body.block_table(0));
    order.iter().enumerate().for_each(|(index, &block)| rank[block] = index);
    if order.iter().all(|&block| body.successors(block).into_iter().all(|next| rank[next] > rank[block])) {
        return;
    }
    let (loops, predecessors, mut idle) = (Loops::of(body), body.predecessors(), Vec::new());
    for header in loops.headers() {
        let each = Loop { loops: &loops, predecessors: &predecessors, header };
        if let Some(exit) = each.exit_if_idle(edit, round, body) {
            idle.push((each, exit));
        }
    }
    if idle.is_empty() {
        return;
    }
    // By header. Only innermost loops are candidates.
    let mut is_needed = body.block_table(false);
    for user in body.insts() {
        body.for_each_use(user, |value, _| {
            let home = value.as_inst().and_then(|used| loops.innermost(body.block_of(used)?));
            if let Some((header, block)) = home.zip(body.block_of(user)) {
                is_needed[header] |= !loops.contains(header, block);
            }
        });
    }
    idle.retain(|(each, _)| !is_needed[each.header]);
    body.bypass_records(idle.iter().flat_map(|(each, edge)| loops.members(each.header).iter().map(|&it| (it, edge.1))));
    for (each, (last, exit)) in idle {
        body.copy_incomings(exit, last, each.header);
        body.set_op(body.terminator(each.header), Op::Br(exit));
        round.note(body.function(), "loop without effect removed", "");
    }
}

#[derive(Clone, Copy)]
struct Loop<'a> {
    loops: &'a Loops<BlockId>,
    predecessors: &'a Predecessors,
    header: BlockId,
}

impl Loop<'_> {
    fn contains(self, block: BlockId) -> bool {
        self.loops.contains(self.header, block)
    }

    /// Whether there is no loop in it, and no way into it but the header.
    fn is_simple(self) -> bool {
        let is_plain = |&block: &BlockId| {
            !self.loops.is_header(block) && self.predecessors[block].iter().all(|&from| self.contains(from))
        };
        self.loops.members(self.header)[1..].iter().all(is_plain)
    }

    /// An edge out of the loop, if the loop has no effect, must end, and all its exits are alike.
    fn exit_if_idle(self, edit: &Edit<'_>, round: &Round<'_, '_>, body: &Draft) -> Option<(BlockId, BlockId)> {
        let members = self.loops.members(self.header);
        let is_idle = |inst: InstId| {
            matches!(body[inst].op, Op::Br(_) | Op::CondBr { .. } | Op::Switch { .. })
                || is_removable(edit, round, body, inst)
                || intrinsic(edit, body, inst) == Some(Intrinsic::Assume)
        };
        if !members.iter().all(|&block| body.insts_of(block).all(is_idle)) || !self.is_simple() {
            return None;
        }
        let edges = members.iter().flat_map(|&from| body.successors(from).into_iter().map(move |to| (from, to)));
        let exits: Vec<_> = edges.filter(|&(_, to)| !self.contains(to)).collect();
        let exit = unanimous(exits.iter().map(|edge| edge.1))?;
        let agree = |phi| unanimous(exits.iter().map(|edge| body.incoming(phi, edge.0))).is_some();
        (body.phis(exit).into_iter().all(agree) && self.must_end(edit, body)).then_some(exits[0])
    }

    /// Whether going on for ever without an effect would be undefined.
    fn must_end(self, edit: &Edit<'_>, body: &Draft) -> bool {
        let is_marked = |&latch: &BlockId| {
            let branch = body.terminator(latch);
            let properties =
                body[branch].flags.contains(InstFlags::HAS_LOOP).then(|| edit.metadata(body, branch, "llvm.loop"));
            let mut names = properties
                .flatten()
                .into_iter()
                .flat_map(|node| node.operands())
                .filter_map(|it| it.as_node()?.operands().next());
            names.any(|name| name.as_str().is_some_and(|name| name == "llvm.loop.mustprogress"))
        };
        let attrs = function_attrs(edit, body.function());
        let latches = || self.predecessors[self.header].iter().filter(|&&from| self.contains(from));
        attrs.has(Attr::WillReturn)
            || (attrs.has(Attr::MustProgress) || latches().all(is_marked)) && self.advances(body)
    }

    /// Whether a branch in it depends on an earlier trip. Otherwise it is meant to wait for an interrupt.
    fn advances(self, body: &Draft) -> bool {
        let mut pending: Vec<_> = self.loops.members(self.header).iter().map(|&block| body.terminator(block)).collect();
        let mut seen = FxHashSet::default();
        while let Some(inst) = pending.pop() {
            if matches!(body[inst].op, Op::Phi(_)) && body.block_of(inst) == Some(self.header) {
                return true;
            }
            body.for_each_use(inst, |value, _| {
                let is_inside = |&used: &InstId| body.block_of(used).is_some_and(|block| self.contains(block));
                pending.extend(value.as_inst().filter(|used| is_inside(used) && seen.insert(*used)));
            });
        }
        false
    }
}
