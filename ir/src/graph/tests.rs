//! Dominators and loops of random graphs, held against their definitions.

use proptest::collection::vec;
use proptest::prelude::*;

use super::{Dominators, Graph, Loops};
use crate::{BlockId, Id};

#[derive(Debug)]
struct Lists(Vec<Vec<usize>>);

impl Graph for Lists {
    type Node = BlockId;

    fn node_count(&self) -> usize {
        self.0.len()
    }

    fn for_each_successor(&self, node: BlockId, visit: impl FnMut(BlockId)) {
        self.0[node.index()].iter().map(|&target| BlockId::new(target)).for_each(visit);
    }
}

impl Lists {
    /// The nodes that paths from `starts` reach while they stay among the `allowed` ones.
    fn reached(&self, starts: &[usize], allowed: impl Fn(usize) -> bool) -> Vec<bool> {
        let (mut reached, mut stack) = (vec![false; self.0.len()], starts.to_vec());
        while let Some(node) = stack.pop() {
            if allowed(node) && !std::mem::replace(&mut reached[node], true) {
                stack.extend(&self.0[node]);
            }
        }
        reached
    }

    /// Gives each node that the search reaches the list of its ancestors, itself included.
    fn search(&self, node: usize, above: &[usize], ancestors: &mut [Vec<usize>]) {
        if ancestors[node].is_empty() {
            let path = [above, &[node]].concat();
            ancestors[node].clone_from(&path);
            self.0[node].iter().rev().for_each(|&next| self.search(next, &path, ancestors));
        }
    }
}

fn graphs() -> impl Strategy<Value = Lists> {
    (1..16usize).prop_flat_map(|len| vec(vec(0..len, 0..4), len)).prop_map(Lists)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn a_dominator_cuts_a_node_off(graph in graphs()) {
        let (tree, is_reachable) = (Dominators::of(&graph), graph.reached(&[0], |_| true));
        for dominator in 0..graph.0.len() {
            let is_reached = graph.reached(&[0], |node| node != dominator);
            for node in 0..graph.0.len() {
                let expected = is_reachable[node] && !is_reached[node];
                let [dominator, node] = [dominator, node].map(BlockId::new);
                prop_assert_eq!(tree.dominates(dominator, node), expected);
                prop_assert_eq!(tree.is_reachable(node) && tree.chain(node).any(|each| each == dominator), expected);
                prop_assert_eq!(tree.common(dominator, node) == Some(dominator), expected);
            }
        }
    }

    #[test]
    fn a_loop_holds_the_descendants_that_lead_back(graph in graphs()) {
        let (loops, mut ancestors) = (Loops::of(&graph), vec![Vec::new(); graph.0.len()]);
        graph.search(0, &[], &mut ancestors);
        for header in 0..graph.0.len() {
            let descends = |node: usize| ancestors[node].contains(&header);
            for node in 0..graph.0.len() {
                let expected = descends(node) && graph.reached(&graph.0[node], descends)[header];
                let [header, node] = [header, node].map(BlockId::new);
                prop_assert_eq!(loops.contains(header, node), expected);
                prop_assert_eq!(loops.members(header).contains(&node), expected);
                prop_assert_eq!(loops.around(node).any(|each| each == header), expected);
                prop_assert_eq!(loops.depth(node) as usize, loops.around(node).count());
            }
        }
    }
}
