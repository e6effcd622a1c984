//! Multi-way branches. Cases are gathered into clusters, each a range, a jump table or a few bit tests, and a binary
//! search finds the cluster.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Builder;
use crate::mir::{Class, Cond, Edge, Op, Reg, Shift};

/// One value of a switch, in words, and the index of the edge that it takes.
pub struct Case {
    pub value: SmallVec<[u32; 2]>,
    pub edge: usize,
}

/// Consecutive values that take one edge.
#[derive(Clone, Copy)]
struct Run {
    low: i64,
    high: i64,
    edge: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Compare,
    Table,
    Bits,
}

#[derive(Clone, Copy)]
struct Cluster<'a> {
    method: Method,
    runs: &'a [Run],
    /// The highest value in any cluster below this one.
    previous: i64,
}

impl Cluster<'_> {
    fn values(&self) -> RangeInclusive<i64> {
        self.runs[0].low..=self.runs[self.runs.len() - 1].high
    }
}

struct Switch<'a> {
    value: Reg,
    edges: &'a [Edge],
    /// Nothing, if the cases are certain to cover the value.
    default: Option<&'a Edge>,
}

/// How far past its last dense end a table is tried.
const LOOKAHEAD: usize = 16;

impl Builder<'_> {
    /// Ends the block. The cases are distinct, and extended to whole words in the same way as `value`.
    pub fn switch(&mut self, value: &[Reg], cases: &mut [Case], edges: &[Edge], default: Option<&Edge>) {
        let top = value.len() - 1;
        cases.sort_by_key(|case| case.value[top].cast_signed());
        let (mut runs, mut inner) = (Vec::<Run>::new(), Vec::new());
        for group in cases.chunk_by_mut(|a, b| a.value[top] == b.value[top]) {
            let key = group[0].value[top].cast_signed().into();
            let edge = if top == 0 { group[0].edge } else { inner.len() };
            match runs.last_mut() {
                Some(last) if last.edge == edge && last.high + 1 == key => last.high = key,
                _ => runs.push(Run { low: key, high: key, edge }),
            }
            if top > 0 {
                inner.push((Edge::to(self.new_block()), group));
            }
        }
        let inner_edges: Vec<Edge> = inner.iter().map(|(edge, _)| edge.clone()).collect();
        let switch = Switch { value: value[top], edges: if top == 0 { edges } else { &inner_edges }, default };
        let possible = match !self.known(value[top]).zeros {
            largest @ ..0x8000_0000 => 0..=largest.into(),
            _ => i32::MIN.into()..=i32::MAX.into(),
        };
        self.search(&switch, &self.clusters(&runs), possible);
        for (edge, group) in inner {
            self.switch_to(edge.target);
            self.switch(&value[..top], group, edges, default);
        }
    }

    fn clusters<'r>(&self, mut runs: &'r [Run]) -> Vec<Cluster<'r>> {
        let entries_per_run = self.function.tuning().table_entries_per_comparison;
        let mut clusters = Vec::new();
        while let Some(first) = runs.first() {
            let (mut dense, mut comparisons) = (1, 0);
            for (count, run) in (1..).zip(runs) {
                comparisons += 1 + i64::from(run.high > run.low);
                if count > dense + LOOKAHEAD.max(dense / 4) {
                    break;
                } else if self.may_use_jump_tables
                    && comparisons >= 4
                    && run.high - first.low < entries_per_run * (comparisons - 1)
                {
                    dense = count;
                }
            }
            let testable = bit_testable(runs);
            let (method, count) = match testable {
                Some(count) if count >= dense => (Method::Bits, count),
                _ if dense >= 4 => (Method::Table, dense),
                _ => (Method::Compare, 1),
            };
            let previous = clusters.last().map_or(i64::MIN, |last: &Cluster| *last.values().end());
            clusters.push(Cluster { method, previous, runs: runs.split_off(..count).unwrap_or_default() });
        }
        clusters
    }

    /// Dispatches among `clusters`, given that the value is `possible`.
    fn search(&mut self, switch: &Switch, clusters: &[Cluster], possible: RangeInclusive<i64>) {
        let weight_of = |clusters: &[Cluster]| clusters.iter().map(|cluster| cluster.runs.len() as f32).sum::<f32>();
        if clusters.len() > self.function.tuning().longest_linear_search {
            let (below, above) = clusters.split_at(clusters.len() / 2);
            let (pivot, halves) = (above[0].runs[0].low, [self.new_block(), self.new_block()]);
            let is_below = self.compare_int(Cond::Lt, switch.value, pivot as u32);
            let [left, right] = halves.map(Edge::to);
            self.branch(is_below, left.weighing(weight_of(below)), right.weighing(weight_of(above)));
            self.switch_to(halves[0]);
            self.search(switch, below, *possible.start()..=pivot - 1);
            self.switch_to(halves[1]);
            return self.search(switch, above, pivot..=*possible.end());
        }
        let mut clusters: SmallVec<[Cluster; 6]> = clusters.into();
        clusters.sort_by_key(|cluster| std::cmp::Reverse(cluster.runs.len()));
        for (index, cluster) in clusters.iter().enumerate() {
            let later = &clusters[index + 1..];
            let covers = cluster.values().start() <= possible.start() && cluster.values().end() >= possible.end();
            if covers {
                return self.dispatch(switch, cluster, None);
            }
            if later.is_empty() {
                return self.dispatch(switch, cluster, switch.default.cloned());
            }
            let next = self.new_block();
            self.dispatch(switch, cluster, Some(Edge::to(next).weighing(1.0 + weight_of(later))));
            self.switch_to(next);
        }
        self.take_default(switch);
    }

    fn take_default(&mut self, switch: &Switch) {
        match switch.default {
            Some(default) => self.jump(default.clone()),
            None => self.end(Op::Unreachable, []),
        }
    }

    /// Handles one cluster. A value outside it takes `miss`, if there can be one.
    fn dispatch(&mut self, switch: &Switch, cluster: &Cluster, miss: Option<Edge>) {
        let (mut low, high) = cluster.values().into_inner();
        // A few more entries or bits cost less than a subtraction, unless they belong to another cluster.
        let is_near_zero = match cluster.method {
            Method::Table => (0..4).contains(&low),
            Method::Bits => low > 0 && high < 32,
            Method::Compare => false,
        };
        if is_near_zero && cluster.previous < 0 {
            low = 0;
        }
        let is_one_value = cluster.method == Method::Compare && low == high;
        let index = if is_one_value { switch.value } else { self.add_int(switch.value, (low as u32).wrapping_neg()) };
        let own_edge = (cluster.method == Method::Compare).then(|| switch.edges[cluster.runs[0].edge].clone());
        let hit = own_edge.clone().unwrap_or_else(|| Edge::to(self.new_block()).weighing(cluster.runs.len() as f32));
        let inside = hit.target;
        match miss {
            Some(miss) => {
                let is_inside = if low == high {
                    self.compare_int(Cond::Eq, switch.value, low as u32)
                } else {
                    self.compare_int(Cond::Ls, index, (high - low) as u32)
                };
                self.branch(is_inside, hit, miss);
            }
            None => self.jump(hit),
        }
        if own_edge.is_none() {
            self.switch_to(inside);
            match cluster.method {
                Method::Table => self.jump_through_table(switch, cluster.runs, index, low),
                _ => self.test_bits(switch, cluster.runs, index, low),
            }
        }
    }

    fn jump_through_table(&mut self, switch: &Switch, runs: &[Run], index: Reg, low: i64) {
        let (mut edges, mut positions, mut entries) = (Vec::<Edge>::new(), FxHashMap::default(), Vec::new());
        let mut position_of = |edge: Option<usize>| {
            *positions.entry(edge).or_insert_with(|| {
                edges.push(
                    edge.map_or(switch.default, |edge| Some(&switch.edges[edge])).unwrap_or(&switch.edges[0]).clone(),
                );
                edges.len() as u32 - 1
            })
        };
        for run in runs {
            let start = (run.low - low) as usize;
            if entries.len() < start {
                entries.resize(start, position_of(switch.default.map_or(Some(run.edge), |_| None)));
            }
            entries.resize((run.high - low) as usize + 1, position_of(Some(run.edge)));
        }
        let table = self.function.tables.push(entries);
        let scratch = self.is_thumb1().then(|| self.fresh(Class::Core));
        self.end(Op::TableJump { index, scratch, table }, edges);
    }

    fn test_bits(&mut self, switch: &Switch, runs: &[Run], index: Reg, low: i64) {
        let mut masks = SmallVec::<[(usize, u32); 3]>::new();
        for run in runs {
            let bits = (run.low..=run.high).fold(0, |bits, value| bits | 1 << (value - low));
            match masks.iter_mut().find(|(edge, _)| *edge == run.edge) {
                Some((_, mask)) => *mask |= bits,
                None => masks.push((run.edge, bits)),
            }
        }
        let one = self.int(1);
        let bit = self.shift_by(Shift::Lsl, one, index);
        for (edge, mask) in masks {
            let (matching, next) = (self.and_int(bit, mask), self.new_block());
            let is_match = self.compare_int(Cond::Ne, matching, 0);
            self.branch(is_match, switch.edges[edge].clone(), Edge::to(next));
            self.switch_to(next);
        }
        self.take_default(switch);
    }
}

/// How many leading runs are worth testing as the bits of a word, if any.
fn bit_testable(runs: &[Run]) -> Option<usize> {
    let (mut edges, mut best) = (SmallVec::<[usize; 3]>::new(), None);
    for (count, run) in (1..).zip(runs).take_while(|(_, run)| run.high - runs[0].low < 32) {
        if !edges.contains(&run.edge) {
            edges.push(run.edge);
        }
        match (edges.len(), count) {
            (1, 4..) | (2, 6..) => best = Some(count),
            (3.., _) => break,
            _ => {}
        }
    }
    best
}
