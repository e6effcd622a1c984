//! Where callers have a function's arguments, and where they want its result.
//!
//! Registers are not allocated yet, so this is a guess: it reads each body from top to bottom, and supposes that r0-r3
//! hold the parameters at first and the last call's arguments later. Each call site then votes. A wrong guess only
//! costs a move.

use std::sync::atomic::{AtomicI32, Ordering};

use attributor_ir::{Body, GlobalId, IdVec, InstId, Module, Operand, TypeId, Value};

/// The moves that each choice of register would save.
#[derive(Default)]
pub struct Votes {
    /// By the argument's position, then by register.
    arguments: [[AtomicI32; 4]; 4],
    result: [AtomicI32; 4],
    /// How many arguments are passed again, in the same place, to the next call.
    repeats: AtomicI32,
    /// How many calls pass the caller's own first argument as the first.
    handed_down: AtomicI32,
}

fn add(tally: &AtomicI32, votes: i32) {
    tally.fetch_add(votes, Ordering::Relaxed);
}

fn read(tally: &AtomicI32) -> i32 {
    tally.load(Ordering::Relaxed)
}

impl Votes {
    pub fn repeats(&self) -> u32 {
        read(&self.repeats).cast_unsigned()
    }

    pub fn handed_down(&self) -> u32 {
        read(&self.handed_down).cast_unsigned()
    }

    /// The register for each of the first four arguments. Two trade places only for a clear gain.
    pub fn argument_registers(&self) -> [u8; 4] {
        let score = |position: usize, reg: u8| read(&self.arguments[position][usize::from(reg)]);
        let mut regs = [0, 1, 2, 3];
        for (a, b) in [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)] {
            let (kept, traded) = (score(a, regs[a]) + score(b, regs[b]), score(a, regs[b]) + score(b, regs[a]));
            if traded > kept + kept / 2 + 1 {
                regs.swap(a, b);
            }
        }
        regs
    }

    /// The register for the result. Uses that cast no vote tend to want r0.
    pub fn result_register(&self) -> u8 {
        let score = |reg: u8| read(&self.result[usize::from(reg)]) + i32::from(reg == 0);
        (1..4).fold(0, |best, reg| if score(reg) > score(best) { reg } else { best })
    }
}

/// Follows r0-r3 through one body.
pub struct Walk<'a> {
    module: &'a Module,
    votes: &'a IdVec<GlobalId, Votes>,
    owner: GlobalId,
    holds: [Option<Value>; 4],
    /// The last call, with its callee if that is known.
    last: Option<(InstId, Option<GlobalId>)>,
}

impl<'a> Walk<'a> {
    pub fn new(module: &'a Module, votes: &'a IdVec<GlobalId, Votes>, owner: GlobalId) -> Self {
        Walk { module, votes, owner, holds: [0, 1, 2, 3].map(|at| Some(Operand::Arg(at).into())), last: None }
    }

    pub fn call(&mut self, body: &Body, inst: InstId, callee: Option<GlobalId>, args: &[Value], is_tail: bool) {
        for (position, &arg) in args.iter().enumerate().take(4) {
            self.argument(callee, position, arg);
        }
        if is_tail {
            for function in callee.into_iter().chain([self.owner]) {
                add(&self.votes[function].result[0], 1);
            }
        }
        let defined = callee.filter(|&callee| self.module.body(callee).is_some());
        match defined {
            Some(_) => self.holds.iter_mut().zip(args).for_each(|(held, &arg)| *held = Some(arg)),
            None => self.holds = [None; 4],
        }
        if body[inst].ty != TypeId::VOID && defined.is_none_or(|callee| !self.module[callee].linkage.is_local()) {
            self.holds[0] = Some(inst.into());
        }
        self.last = Some((inst, defined));
    }

    fn argument(&self, callee: Option<GlobalId>, position: usize, arg: Value) {
        // A public function has it in r0 until its first call.
        let may_be_kept = self.last.is_some() || self.module[self.owner].linkage.is_local();
        if let Some(callee) = callee.filter(|_| may_be_kept && position == 0 && arg == Operand::Arg(0).into()) {
            add(&self.votes[callee].handed_down, 1);
        }
        let place = [position, 0, 1, 2, 3].into_iter().find(|&reg| self.holds[reg] == Some(arg));
        if let Some((callee, place)) = callee.zip(place) {
            add(&self.votes[callee].arguments[position][place], 1);
        }
        match self.last {
            Some((result, Some(maker))) if arg == result.into() => add(&self.votes[maker].result[position], 1),
            Some((_, Some(keeper))) if place == Some(position) => {
                add(&self.votes[keeper].result[position], -1);
                add(&self.votes[keeper].repeats, 1);
                add(&self.votes[keeper].arguments[position][position], 1);
            }
            None if place == Some(position) => add(&self.votes[self.owner].arguments[position][position], 1),
            _ => {}
        }
    }
}
