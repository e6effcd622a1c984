//! The checker must refuse allocations that have been spoilt.

use attributor_ir::Module;

use crate::Options;
use crate::mir::{Function, Inst, Op, Reg, RegSet, Role};
use crate::plan::Plan;
use crate::regalloc::{Registers, allocate, verify};
use crate::stages::{self, Selected};

/// More values are live across the call than there are registers, and two of them change places on each trip.
const CROWDED: &str = r#"target triple = "thumbv7m-none-eabi"
declare i32 @outside(i32)
define i32 @crowded(ptr %p, i32 %a, i32 %b) {
entry:
  %many = load <12 x i32>, ptr %p, align 4
  br label %again
again:
  %x = phi i32 [%a, %entry], [%y, %again]
  %y = phi i32 [%b, %entry], [%x, %again]
  %more = call i32 @outside(i32 %x)
  %is_done = icmp eq i32 %more, %y
  br i1 %is_done, label %done, label %again
done:
  store <12 x i32> %many, ptr %p, align 4
  ret i32 %x
}"#;

/// Spoils each instruction that `spoil` has a replacement for, one at a time. Says which of those were accepted.
fn accepted(spoil: impl Fn(Inst) -> Option<Option<Inst>>) -> Vec<bool> {
    let (module, options) = (Module::parse(CROWDED).unwrap(), Options::default());
    let (plan, id) = (Plan::new(&module, &options, None).unwrap(), module.global_named("crowded").unwrap());
    let Selected { function, cfg } = stages::select(&plan, id).unwrap().unwrap();
    let registers = Registers::of(&function, &plan.target, RegSet::EMPTY);
    let allocated = allocate(&function, &cfg, registers);
    verify(&function, &allocated, registers).unwrap();

    let mut verdicts = Vec::new();
    for (label, block) in allocated.blocks.iter() {
        for (index, &inst) in block.insts.iter().enumerate() {
            let Some(replacement) = spoil(inst) else { continue };
            let mut spoilt: Function = allocated.clone();
            spoilt.blocks[label].insts.splice(index..=index, replacement);
            verdicts.push(verify(&function, &spoilt, registers).is_ok());
        }
    }
    assert!(verdicts.len() > 20);
    verdicts
}

#[test]
fn a_lost_move_load_or_store_is_noticed() {
    let moves_data = |op: Op| op.as_copy().is_some() || matches!(op, Op::Load { .. } | Op::Store { .. });
    assert!(!accepted(|inst| moves_data(inst.op).then_some(None)).contains(&true));
}

#[test]
fn an_operand_in_the_wrong_register_is_noticed() {
    let misread = |inst: Inst| {
        let mut spoilt = inst;
        spoilt.op.for_each_reg_mut(|reg, role| {
            if role == Role::Use {
                *reg = if *reg == Reg::LR { Reg::core(12) } else { Reg::LR };
            }
        });
        (spoilt != inst).then_some(Some(spoilt))
    };
    let verdicts = accepted(misread);
    // Now and then the other register holds the same value.
    assert!(verdicts.iter().filter(|&&is_accepted| is_accepted).count() <= 2, "{verdicts:?}");
}
