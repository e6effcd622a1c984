//! The bodies that can share fragments, as one text. It is large, so it is numbered once and then shortened in place.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::lines::{Line, Role};
use crate::mir::{Contract, Inst, Op};

/// A number that only equal lines share. A line that must stay has none.
pub type Token = Option<u32>;

#[derive(Default)]
pub struct Text {
    pub lines: Vec<Line>,
    /// One for each line.
    pub tokens: Vec<Token>,
    /// Where each body ends.
    ends: Vec<usize>,
    numbers: Numbers,
}

#[derive(Default)]
struct Numbers(FxHashMap<(Inst, Option<Contract>), u32>);

impl Numbers {
    /// A call's landing pad stays with the branch.
    fn token(&mut self, line: &Line) -> Token {
        let op = if let Op::Call { callee, .. } = line.inst.op { Op::Call { callee, pad: None } } else { line.inst.op };
        let next = self.0.len() as u32;
        (line.role != Role::Stays).then(|| *self.0.entry((Inst { op, ..line.inst }, line.contract)).or_insert(next))
    }
}

impl Text {
    pub fn extend(&mut self, bodies: Vec<Vec<Line>>) {
        let count = bodies.iter().map(Vec::len).sum();
        self.lines.reserve(count);
        self.numbers.0.reserve(count / 4);
        let number = || self.tokens.extend(bodies.iter().flatten().map(|line| self.numbers.token(line)));
        let copy = || {
            for body in &bodies {
                self.lines.extend_from_slice(body);
                self.ends.push(self.lines.len());
            }
        };
        rayon::join(number, copy);
    }

    pub fn body_count(&self) -> usize {
        self.ends.len()
    }

    pub fn body(&self, index: usize) -> &[Line] {
        &self.lines[index.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[index]]
    }

    /// Puts one line in the place of each run. The runs do not overlap, and each lies within a body.
    pub fn replace(&mut self, mut runs: Vec<(Range<usize>, Line)>) {
        runs.sort_by_cached_key(|(run, _)| run.start);
        let (mut written, mut read, mut ends) = (0, 0, self.ends.iter_mut().peekable());
        for (run, line) in runs {
            while let Some(end) = ends.next_if(|end| **end <= run.start) {
                *end -= read - written;
            }
            self.lines.copy_within(read..run.start, written);
            self.tokens.copy_within(read..run.start, written);
            written += run.start - read;
            (self.lines[written], self.tokens[written]) = (line, self.numbers.token(&line));
            (written, read) = (written + 1, run.end);
        }
        ends.for_each(|end| *end -= read - written);
        self.lines.drain(written..read);
        self.tokens.drain(written..read);
    }
}
