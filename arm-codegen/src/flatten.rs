//! Turns a finished graph into a [`Listing`]: pseudo-instructions become real ones, and edges become branches.

use attributor_ir::{BlockId, Id, IdVec};
use rustc_hash::FxHashMap;

use crate::flow::{Cfg, Liveness};
use crate::mir::{
    Bodies, CallExit, Callee, Class, CompareOp, Cond, Contract, Flags, FrameKind, Function, Handlers, Inst, Label,
    Listing, Op, Operand, Reg, RegSet, Site, SiteKind, SystemOp, TableId, Update,
};
use crate::target::Isa;

struct Flattener<'a> {
    function: &'a Function,
    code: Vec<Inst>,
    contracts: Vec<(usize, Contract)>,
    label_count: usize,
    tables: IdVec<TableId, Vec<Label>>,
    pads: Vec<(Label, Handlers)>,
    /// Where among the pads each block first is.
    pad_positions: FxHashMap<Label, usize>,
    /// Pads that share their code with a pad that catches something else: each one's own label, and the code's.
    aliases: Vec<(Label, Label)>,
}

/// Returns the listing, without unwind tables or notes, and its landing pads. `address_taken` are the blocks that some
/// `blockaddress` names.
pub fn flatten(
    function: &Function,
    cfg: &Cfg,
    order: &[Label],
    address_taken: &[BlockId],
) -> (Listing, Vec<(Label, Handlers)>) {
    let liveness = Liveness::of_flags(function, cfg);
    let mut flattener = Flattener {
        function,
        code: Vec::with_capacity(order.iter().map(|&label| function.blocks[label].insts.len() + 1).sum()),
        contracts: Vec::new(),
        label_count: function.blocks.len(),
        tables: IdVec::default(),
        pads: Vec::new(),
        pad_positions: FxHashMap::default(),
        aliases: Vec::new(),
    };
    for (position, &label) in order.iter().enumerate() {
        flattener.block(
            label,
            order.get(position + 1).copied(),
            liveness.live_out(function, label).intersects(RegSet::FLAGS),
        );
    }
    for (alias, code) in std::mem::take(&mut flattener.aliases) {
        flattener.code.extend([Op::Label(alias), Op::Goto(code)].map(Inst::from));
    }
    let mut targets: Vec<_> = function.address_taken.iter().copied().filter(|&(_, label)| cfg.reaches(label)).collect();
    targets.sort_unstable();
    // A block that no computed jump leads to still needs an address of its own.
    for &block in address_taken
        .iter()
        .filter(|&&block| targets.binary_search_by_key(&block, |target| target.0).is_err())
        .collect::<Vec<_>>()
    {
        let label = flattener.new_label();
        flattener.code.extend([Op::Label(label), Op::System(SystemOp::Trap)].map(Inst::from));
        targets.push((block, label));
    }
    if flattener.code.iter().all(|inst| matches!(inst.op, Op::Label(_) | Op::Unreachable)) {
        flattener.code.push(Op::System(SystemOp::Trap).into());
    }
    let Flattener { code, contracts, label_count, tables, pads, .. } = flattener;
    let listing = Listing {
        code,
        label_count,
        frequencies: function.blocks.values().iter().map(|block| block.frequency).collect(),
        tables,
        asm: function.asm.clone(),
        address_taken: targets,
        contracts,
        ..Listing::new(function.id, function.isa)
    };
    (listing, pads)
}

impl Flattener<'_> {
    fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label::new(self.label_count - 1)
    }

    fn push(&mut self, op: Op, cond: Cond) {
        self.code.push(Inst::from(op).when(cond));
    }

    fn block(&mut self, label: Label, next: Option<Label>, are_flags_live_out: bool) {
        let block = &self.function.blocks[label];
        let target = |index: usize| block.edges[index].target;
        self.push(Op::Label(label), Cond::Always);
        let start = self.code.len();
        for &inst in &block.insts {
            let first = self.code.len();
            match inst.op {
                Op::Select { dst, when, if_true, if_false } => {
                    self.select(dst, [(when, if_true), (when.inverse(), if_false)])
                }
                Op::Site(site) => {
                    self.site(&self.function.sites[site], inst.cond, block.edges.get(1).map(|pad| pad.target))
                }
                Op::TableJump { index, scratch, table } => {
                    let table = self
                        .tables
                        .push(self.function.tables[table].iter().map(|&edge| target(edge as usize)).collect());
                    self.push(Op::TableJump { index, scratch, table }, Cond::Always);
                }
                Op::Atomic { update, bytes, old, new, status, base, operand } => {
                    let compute = match update {
                        Update::Alu(op) => Some(Op::Alu { op, dst: new, lhs: old, rhs: Operand::Reg(operand) }),
                        Update::Swap | Update::CompareSwap => None,
                    };
                    let expected = (update == Update::CompareSwap).then_some(operand);
                    let store = Op::StoreExclusive { bytes, status, src: [new; 2], base };
                    self.exclusive_loop(
                        Op::LoadExclusive { bytes, dst: [old; 2], base },
                        expected.as_slice(),
                        compute,
                        store,
                    );
                }
                Op::Jump | Op::Branch(_) => {}
                _ => self.code.push(inst),
            }
            self.code[first..].iter_mut().for_each(|part| part.tag = inst.tag);
        }
        let exit = self.code.len();
        let onward = match block.terminator() {
            Op::Branch(cond) => {
                let takes_first = next != Some(target(0))
                    && (next == Some(target(1)) || block.edges[0].weight >= block.edges[1].weight);
                let (cond, taken, other) =
                    if takes_first { (cond, target(0), target(1)) } else { (cond.inverse(), target(1), target(0)) };
                self.branch(cond, taken, !are_flags_live_out && self.code.len() > start);
                Some(other)
            }
            Op::Jump | Op::Site(_) => block.edges.first().map(|edge| edge.target),
            _ => None,
        };
        self.free_flags(start, are_flags_live_out);
        // A `break` or a `return` needs an instruction to stop at.
        let next = next.filter(|_| !(self.function.is_unoptimised && block.ends_in_jump()));
        self.code.extend(onward.filter(|&onward| Some(onward) != next).map(|onward| Inst::from(Op::Goto(onward))));
        self.code[exit..].iter_mut().for_each(|branch| branch.tag = block.insts[block.insts.len() - 1].tag);
    }

    fn branch(&mut self, when: Cond, target: Label, may_absorb_comparison: bool) {
        if let Some(last) = self.code.last_mut().filter(|last| may_absorb_comparison && last.cond == Cond::Always)
            && let Op::Compare { op: CompareOp::Cmp, lhs: reg, rhs: Operand::Imm(0) } = last.op
            && matches!((self.function.isa, when), (Isa::Thumb | Isa::V8MBase, Cond::Eq | Cond::Ne))
            && reg.is_low()
        {
            *last = Inst::from(Op::GotoIfZero { reg, when, target }).tagged(last.tag);
        } else {
            self.push(Op::Goto(target), when);
        }
    }

    /// Lets each instruction from `start` on change the flags if nothing reads them afterwards.
    fn free_flags(&mut self, start: usize, mut are_live: bool) {
        for inst in self.code[start..].iter_mut().rev() {
            if inst.flags == Flags::Keep && !are_live {
                inst.flags = Flags::Dead;
            }
            are_live = inst.reads_flags() || (are_live && !inst.writes_flags());
        }
    }

    fn select(&mut self, dst: Reg, arms: [(Cond, Operand); 2]) {
        for (when, arm) in arms.into_iter().filter(|&(_, arm)| arm != Operand::Reg(dst)) {
            self.push(Op::set(dst, arm), when);
        }
    }

    fn site(&mut self, site: &Site, cond: Cond, pad: Option<Label>) {
        let op = match site.kind {
            SiteKind::Entry => return,
            SiteKind::Return => match (self.function.needs.kind, self.code.last().map(|last| (last.op, last.cond))) {
                (_, Some((Op::Pop(regs), when))) if when == cond && regs.units().contains(Reg::PC) => return,
                (FrameKind::Exception { return_offset }, _) => Op::ExceptionReturn { offset: return_offset },
                _ => Op::JumpTo(Reg::LR),
            },
            SiteKind::Call(call) => match (call.exit, call.callee) {
                (CallExit::Tail { .. }, Callee::Direct(symbol)) => Op::TailCall(symbol),
                (CallExit::Tail { .. }, Callee::Indirect(reg)) => Op::JumpTo(reg),
                (CallExit::Continue, callee) => Op::Call { callee, pad: None },
                (CallExit::Invoke { handlers }, callee) => {
                    Op::Call { callee, pad: pad.map(|pad| self.pad(pad, handlers)) }
                }
            },
            SiteKind::Asm(asm) if self.function.asm[asm].trim_ascii().is_empty() => return,
            SiteKind::Asm(asm) => Op::Asm(asm),
            SiteKind::CompareSwap => return self.compare_swap(site),
        };
        let contract = match site.kind {
            SiteKind::Return => Contract::Returns,
            SiteKind::Call(call) => Contract::Calls {
                keeps: call.keeps,
                bodies: call.bodies.filter(|bodies| matches!(bodies, Bodies::AnyOf(_))),
            },
            SiteKind::Asm(_) | SiteKind::Entry | SiteKind::CompareSwap => {
                Contract::Writes(site.clobbers | site.output_regs())
            }
        };
        self.contracts.push((self.code.len(), contract));
        self.push(op, cond);
    }

    /// The label under which `code` is a pad with these handlers.
    fn pad(&mut self, code: Label, handlers: u32) -> Label {
        let handlers = &self.function.handlers[handlers as usize];
        let label = match self.pads.get(*self.pad_positions.entry(code).or_insert(self.pads.len())) {
            Some((_, known)) if known == handlers => return code,
            Some(_) => self.new_label(),
            None => code,
        };
        self.aliases.extend((label != code).then_some((label, code)));
        self.pads.push((label, handlers.clone()));
        label
    }

    fn compare_swap(&mut self, site: &Site) {
        let base = site.inputs[0].reg;
        let load = Op::LoadExclusive { bytes: 8, dst: [0, 1].map(|word| site.outputs[word].reg), base };
        let (Some(status), 5) = (site.clobbers.regs(Class::Core).next(), site.inputs.len()) else {
            return self.code.extend([load, Op::System(SystemOp::Clrex)].map(Inst::from));
        };
        let [expected, src] = [[1, 2], [3, 4]].map(|pair| pair.map(|word| site.inputs[word].reg));
        self.exclusive_loop(load, &expected, None, Op::StoreExclusive { bytes: 8, status, src, base });
    }

    /// Repeats `load`, `compute` and `store` until the store succeeds, or the load finds other words than `expected`.
    fn exclusive_loop(&mut self, load: Op, expected: &[Reg], compute: Option<Op>, store: Op) {
        let (Op::LoadExclusive { dst: old, .. }, Op::StoreExclusive { status, .. }) = (load, store) else { return };
        let compare = |lhs, rhs| Op::Compare { op: CompareOp::Cmp, lhs, rhs };
        let (retry, done) = (self.new_label(), self.new_label());
        self.code.extend([Op::Label(retry), load].map(Inst::from));
        for ((&word, old), cond) in expected.iter().zip(old).zip([Cond::Always, Cond::Eq]) {
            self.push(compare(old, Operand::Reg(word)), cond);
        }
        self.code.extend(expected.first().map(|_| Inst::from(Op::Goto(done)).when(Cond::Ne)));
        let compute = compute.map(|op| match self.function.two_address(&op) {
            Some(form) => {
                self.push(Op::copy(form.dst, form.first), Cond::Always);
                op.with_first_operand(form.dst)
            }
            None => op,
        });
        self.code.extend(compute.into_iter().chain([store, compare(status, Operand::Imm(0))]).map(Inst::from));
        self.push(Op::Goto(retry), Cond::Ne);
        if !expected.is_empty() {
            self.code.extend([Op::Label(done), Op::System(SystemOp::Clrex)].map(Inst::from));
        }
    }
}
