//! What holds of a value at a block because each way there passes a use that demands it or a test that shows it, though
//! no one of them lies on all. After `if (p) p->count++`, the pointer is aligned.

use attributor_ir::{BlockId, Operand, Value};
use smallvec::SmallVec;

use super::conditions::for_each_comparison_on_edge;
use super::demand::Demander;
use super::{Live, Property};
use crate::engine::Lattice;

const MAX_BLOCKS: usize = 24;

/// What holds of `value` at the start of `block`. The property must be one that is never lost.
pub(super) fn on_every_way_to<V: Property>(live: &Live<'_, '_>, value: Value, block: BlockId) -> V::State {
    let function = live.function;
    let first = if let Operand::Inst(inst) = value.kind() { function.block_of(inst) } else { BlockId::ENTRY };
    // One user is the point itself, and a single other one is on every way or of no help.
    if first == block || function.users(value).len() < 3 {
        return V::State::worst();
    }
    let demanders = live.demanders(value, |_| true);
    Ways::<V> { live, value, first, demanders: &demanders, visited: SmallVec::new() }.to(block)
}

struct Ways<'w, 'a, 'm, V: Property> {
    live: &'w Live<'a, 'm>,
    value: Value,
    /// The block that defines the value.
    first: BlockId,
    demanders: &'w [Demander],
    visited: SmallVec<[(BlockId, V::State); MAX_BLOCKS]>,
}

impl<V: Property> Ways<'_, '_, '_, V> {
    fn to(&mut self, block: BlockId) -> V::State {
        let (live, index) = (self.live, self.visited.len());
        if let Some(&(_, state)) = self.visited.iter().find(|&&(each, _)| each == block) {
            return state;
        } else if block == self.first || index == MAX_BLOCKS {
            return V::State::worst();
        }
        self.visited.push((block, V::State::worst()));
        // A way that comes round a loop has been here before.
        let is_new_way = |&&earlier: &&BlockId| {
            live.has_edge(earlier, block) && !live.function.body.dominators().dominates(block, earlier)
        };
        let ways = live.function.predecessors(block).iter().filter(is_new_way);
        let state = live.cx.join_all(
            V::BEST,
            ways.take(MAX_BLOCKS + 1).enumerate().map(|(count, &earlier)| {
                if count < MAX_BLOCKS { self.along(earlier, block) } else { V::State::worst() }
            }),
        );
        self.visited[index].1 = state;
        state
    }

    /// The last use or test on a way speaks for it.
    fn along(&mut self, from: BlockId, to: BlockId) -> V::State {
        let (live, mut state) = (self.live, V::State::worst());
        for_each_comparison_on_edge(live.function, self.value, (from, to), &mut |predicate, other| {
            state = state.meet(&V::compared(live.function, predicate, other));
        });
        for &demander in self.demanders.iter().filter(|each| each.user.block == from) {
            if state == V::State::worst() {
                state = state.meet(&V::demanded(live.demand_of(demander)));
            }
        }
        if state == V::State::worst() { self.to(from) } else { state }
    }
}
