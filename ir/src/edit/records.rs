//! Keeps a debugger from showing values that an edit has made wrong.
//!
//! Records follow their instructions by themselves. What they cannot know is that control now passes them by, or that
//! memory has lost a store. Whether there are any records has no bearing on the code that comes out.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::provenance::{Mention, Record};
use super::{Draft, Edit};
use crate::{BlockId, GlobalId, InstId, Op, Value};

/// A longer chain of `getelementptr`s is taken to lead anywhere.
const LONGEST_CHAIN: usize = 32;

/// Debug information.
impl Draft {
    /// Notes that control may go straight to `next`, which until now only `skipped` led to. That must be empty.
    pub fn carry_records(&mut self, skipped: BlockId, next: BlockId) {
        self.prepend(next, self.records_in(skipped).cloned().collect());
    }

    /// Notes, for each pair, that control may reach the second block without running the first. There, what the first
    /// would have assigned is optimised out, and so is whatever it would have computed, anywhere outside it.
    pub fn bypass_records(&mut self, pairs: impl IntoIterator<Item = (BlockId, BlockId)>) {
        if self.records.is_empty() {
            return;
        }
        let mut computing = FxHashSet::default();
        for (skipped, next) in pairs {
            self.prepend(next, self.records_in(skipped).map(|old| Record { is_lost: true, ..old.clone() }).collect());
            computing.extend(self.insts_of(skipped).nth(1).map(|_| skipped));
        }
        if !computing.is_empty() {
            self.lose_mentions(|body, before, _, value| {
                let home = value.as_inst().and_then(|inst| body.block_of(inst));
                home.is_some_and(|home| computing.contains(&home)) && home != body.block_of(before)
            });
        }
    }

    /// Notes that what `pointers` lead to is no longer what the source says, so that variables there are optimised out.
    pub fn forget_contents(&mut self, pointers: impl IntoIterator<Item = Value>) {
        let pointers: FxHashSet<Value> = pointers.into_iter().map(|pointer| self.resolve(pointer)).collect();
        self.lose_mentions(|body, _, is_address, value| {
            let base = |&pointer: &Value| match body.op_of(pointer)? {
                Op::Gep { base, .. } => Some(body.resolve(base)),
                _ => None,
            };
            let mut chain = std::iter::successors(Some(value), base).enumerate();
            is_address && chain.any(|(steps, pointer)| steps == LONGEST_CHAIN || pointers.contains(&pointer))
        });
        self.touch();
    }

    /// Notes that `insts` no longer give what the source says, so that variables made of them are optimised out.
    pub fn forget_results(&mut self, insts: impl IntoIterator<Item = InstId>) {
        let results: FxHashSet<Value> = insts.into_iter().map(Value::from).collect();
        self.lose_mentions(|_, _, _, value| results.contains(&value));
        self.touch();
    }

    fn records_in(&self, block: BlockId) -> impl Iterator<Item = &Record> {
        self.insts_of(block).filter_map(|inst| self.records.get(&inst)).flatten()
    }

    fn prepend(&mut self, block: BlockId, records: Vec<Record>) {
        if !records.is_empty() {
            self.records.entry(self.first(block)).or_default().splice(..0, records);
        }
    }

    /// `is_lost` gets the instruction that a record precedes, whether it reads memory, and a value that it mentions.
    fn lose_mentions(&mut self, is_lost: impl Fn(&Self, InstId, bool, Value) -> bool) {
        let mut records = std::mem::take(&mut self.records);
        for (&before, records) in &mut records {
            for Record { mentions, reads_memory, .. } in records {
                let is_gone = |value| is_lost(self, before, *reads_memory, self.resolve(value));
                let gone = mentions.iter_mut().filter(|it| matches!(**it, Mention::Value(value) if is_gone(value)));
                gone.for_each(|mention| *mention = Mention::Lost);
            }
        }
        self.records = records;
    }
}

/// Debug information.
impl Edit<'_> {
    /// Notes that these `bytes` of `variable` have lost a store, so that they are optimised out.
    pub fn forget_contents(&mut self, variable: GlobalId, bytes: Range<u64>) {
        self.stale.push((variable, bytes));
    }
}
