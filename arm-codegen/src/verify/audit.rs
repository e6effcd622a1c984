//! A test mode that makes a wrong mask show at once.
//!
//! Before a call, the registers that its mask keeps are stored; after it they are compared, and a difference traps.
//! Then every register that the mask gives up is overwritten, so that no code can depend on one by luck.

use crate::flow::Cfg;
use crate::mir::{
    Access, Address, Block, CallExit, Class, CompareOp, Cond, Edge, Function, Inst, Op, Operand, Reg, RegSet, Site,
    Slot, SlotId, SlotKind, SystemOp, Width,
};

const RUBBISH: u32 = 0xbad;
/// Compares the VFP registers, as lr alone cannot. It is restored afterwards.
const HELPER: Reg = Reg::core(4);

/// `existing` are the registers that the machine has.
pub fn audit(function: &mut Function, cfg: &Cfg, existing: RegSet) {
    // Thumb-1 keeps no value in a high register, and cannot load one.
    let (existing, scratch) = if function.isa.is_thumb1() { (RegSet::LOW, HELPER) } else { (existing, Reg::LR) };
    let slot = function.slots.push(Slot { kind: SlotKind::Local, size: 4 * RegSet::UNIT_COUNT as u32, align: 4 });
    let trap = function
        .blocks
        .push(Block { insts: vec![Op::System(SystemOp::Trap).into(), Op::Unreachable.into()], ..Block::default() });
    for &(mut label) in &cfg.order {
        let Block { insts, edges, frequency, .. } = std::mem::take(&mut function.blocks[label]);
        let mut code = Vec::new();
        for inst in insts {
            let site =
                function.site_of(&inst).filter(|site| site.call().is_some_and(|call| call.exit == CallExit::Continue));
            let Some(site) = site.cloned() else {
                code.push(inst);
                continue;
            };
            let kept = (RegSet::CALLER_SAVED & existing) - site.clobbers - site.output_regs();
            code.extend(each_unit(kept | HELPER.units()).filter(|_| !kept.is_empty()).map(|reg| store(slot, reg)));
            code.push(inst);
            for reg in each_unit(kept) {
                compare(slot, reg, scratch, &mut code);
                let rest = function.blocks.push(Block::default());
                let edges = [Edge::to(rest), Edge::to(trap).weighing(0.0)].into_iter().collect();
                function.blocks[label] =
                    Block { insts: std::mem::take(&mut code), edges, frequency, ..Block::default() };
                label = rest;
            }
            code.extend((!kept.is_empty()).then(|| load(slot, HELPER, HELPER)));
            trash(&site, existing, &mut code);
        }
        function.blocks[label] = Block { insts: code, edges, frequency, ..Block::default() };
    }
}

fn each_unit(regs: RegSet) -> impl Iterator<Item = Reg> {
    regs.regs(Class::Core).chain(regs.regs(Class::Single))
}

fn home(slot: SlotId, reg: Reg) -> Address {
    Address::Slot { slot, offset: reg.units().unit_indices().map(|index| 4 * index as i32).sum() }
}

fn store(slot: SlotId, src: Reg) -> Inst {
    Op::Store { width: Width::of(src.class()), src, address: home(slot, src), access: Access::Exact }.into()
}

fn load(slot: SlotId, dst: Reg, from: Reg) -> Inst {
    Op::Load { width: Width::Word, dst, address: home(slot, from), access: Access::Exact }.into()
}

/// Ends a block with a branch that is taken if `reg` is as it was stored.
fn compare(slot: SlotId, reg: Reg, scratch: Reg, code: &mut Vec<Inst>) {
    let now = if reg.class() == Class::Core { reg } else { HELPER };
    code.extend((now != reg).then(|| Inst::from(Op::FloatMove { dst: now, src: reg })));
    let comparison = Op::Compare { op: CompareOp::Cmp, lhs: scratch, rhs: Operand::Reg(now) };
    code.extend([load(slot, scratch, reg), comparison.into(), Op::Branch(Cond::Eq).into()]);
}

fn trash(site: &Site, existing: RegSet, code: &mut Vec<Inst>) {
    let given_up = ((site.clobbers | Reg::LR.units()) & existing) - site.output_regs();
    code.extend(given_up.regs(Class::Core).map(|dst| Inst::from(Op::Const { dst, value: RUBBISH })));
    code.extend(given_up.regs(Class::Single).map(|dst| Inst::from(Op::FloatMove { dst, src: Reg::LR })));
}
