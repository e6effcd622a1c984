//! The checks must refuse code that has been spoilt.

use attributor_ir::{Id, Module};

use super::{check_promises, phases};
use crate::ipra::Wanted;
use crate::mir::{
    AluOp, Callee, Contract, DoubleRun, FragmentId, FrameKind, Function, Inst, Label, Listing, Op, Operand, Phase, Reg,
    RegSet, Symbol,
};
use crate::plan::Plan;
use crate::{Options, pipeline, stages};

/// `busy` has a loop, a local, an early return and values that live across calls; `leaf` changes only r0.
const PROGRAM: &str = r#"target triple = "thumbv7em-none-eabihf"
declare void @outside(ptr)
define i32 @leaf(i32 %x) { %y = add i32 %x, 1  ret i32 %y }
define float @busy(i32 %count, float %kept) {
entry:
  %local = alloca [6 x i32]
  %is_idle = icmp eq i32 %count, 0
  br i1 %is_idle, label %done, label %again
again:
  %left = phi i32 [%count, %entry], [%next, %again]
  call void @outside(ptr %local)
  %next = call i32 @leaf(i32 %left)
  %is_done = icmp eq i32 %next, 9
  br i1 %is_done, label %done, label %again
done:
  ret float %kept
}"#;

/// What the final check says of `name`, once `spoil` has changed its listing or its mask.
fn final_verdict(name: &str, spoil: impl Fn(&mut Listing, &mut RegSet)) -> String {
    let (module, options) = (Module::parse(PROGRAM).unwrap(), Options::default());
    let (plan, id) = (Plan::new(&module, &options, None).unwrap(), module.global_named(name).unwrap());
    let mut code = pipeline::generate(&plan, Wanted::All).unwrap();
    let listing = &mut code.functions.iter_mut().find(|each| each.listing.function == id).unwrap().listing;
    spoil(listing, &mut code.masks[id]);
    check_promises(&plan, listing, FrameKind::Ordinary, &code.masks, &Default::default())
        .map_or_else(|error| error.to_string(), |()| "right".into())
}

/// As [`final_verdict`] for `busy`, with each operation replaced by what `spoil` gives.
fn verdict_with(spoil: impl Fn(Op) -> Option<Op>) -> String {
    final_verdict("busy", |listing, _| {
        listing.code.iter_mut().for_each(|inst| inst.op = spoil(inst.op).unwrap_or(inst.op))
    })
}

#[test]
fn a_broken_promise_is_noticed() {
    let stack_step = |op, bytes| Op::Alu { op, dst: Reg::SP, lhs: Reg::SP, rhs: Operand::Imm(bytes) };
    let resized = |ops: &'static [AluOp], more: u32| {
        verdict_with(move |each| match each {
            Op::Alu { op, dst: Reg::SP, rhs: Operand::Imm(bytes), .. } if ops.contains(&op) => {
                Some(stack_step(op, bytes + more))
            }
            _ => None,
        })
    };
    assert_eq!(resized(&[AluOp::Add, AluOp::Sub], 8), "right");
    assert!(resized(&[AluOp::Add], 8).ends_with("sp is not restored"));
    assert!(resized(&[AluOp::Add, AluOp::Sub], 4).ends_with("sp misaligned"));

    let writing = |dst| verdict_with(move |op| matches!(op, Op::Compare { .. }).then_some(Op::Const { dst, value: 0 }));
    assert!(writing(Reg::core(9)).ends_with("r9 may change, outside the mask"));
    let other_floats = |op| match op {
        Op::FloatPop(run) => Some(Op::FloatPop(DoubleRun { first: run.first + 1, ..run })),
        _ => None,
    };
    assert!(verdict_with(other_floats).contains("may change"));

    assert_eq!(final_verdict("leaf", |_, _| {}), "right");
    assert!(final_verdict("leaf", |_, mask| *mask -= Reg::R0.units()).ends_with("r0 may change, outside the mask"));
    let lose_link = |listing: &mut Listing, _: &mut RegSet| listing.code[1].op = Op::copy(Reg::LR, Reg::R0);
    assert!(final_verdict("leaf", lose_link).ends_with("the return address is lost"));
}

#[test]
fn a_fragment_that_takes_a_live_register_is_noticed() {
    let (module, options) = (Module::parse(PROGRAM).unwrap(), Options::default());
    let plan = Plan::new(&module, &options, None).unwrap();
    let mut code = pipeline::generate(&plan, Wanted::All).unwrap();
    let leaf = &mut code.functions[0].listing;
    let (fragment, contracts) = (Symbol::Fragment(FragmentId::new(0)), vec![(0, Contract::Returns)]);
    let empty = Listing { code: vec![Op::JumpTo(Reg::LR).into()], contracts, ..Listing::new(leaf.function, leaf.isa) };
    leaf.code[1].op = Op::Call { callee: Callee::Direct(fragment), pad: None };
    let verdict = check_promises(&plan, leaf, FrameKind::Ordinary, &code.masks, &vec![empty].into());
    assert!(verdict.unwrap_err().to_string().contains("lr is read after a branch to a fragment"));
}

#[test]
fn a_function_out_of_its_phase_is_noticed() {
    let (module, options) = (Module::parse(PROGRAM).unwrap(), Options::default());
    let plan = Plan::new(&module, &options, None).unwrap();
    let function = stages::select(&plan, module.global_named("leaf").unwrap()).unwrap().unwrap().function;
    let verdict = |phase, spoil: fn(&mut Vec<_>)| {
        let mut spoilt: Function = function.clone();
        spoil(&mut spoilt.blocks[Label::ENTRY].insts);
        phases::check(&spoilt, phase).err().unwrap_or_default()
    };
    // The entry, the addition and the return.
    assert_eq!(verdict(Phase::Legalised, |insts| assert_eq!(insts.len(), 3)), "");
    assert!(verdict(Phase::Allocated, |_| {}).ends_with("has a virtual register"));
    assert!(verdict(Phase::Selected, |insts| _ = insts.remove(1)).ends_with("may not be defined"));
    assert!(verdict(Phase::Selected, |insts| insts.insert(1, insts[1])).ends_with("is defined twice"));
    assert!(verdict(Phase::Selected, |insts| insts.swap(1, 2)).contains("cannot end a block"));
    assert!(verdict(Phase::Selected, |insts| insts[1].op = Op::Removed).ends_with("does not belong to this phase"));
    let widen = |insts: &mut Vec<Inst>| {
        if let Op::Alu { rhs, .. } = &mut insts[1].op {
            *rhs = Operand::Imm(0x1234_5678);
        }
    };
    assert_eq!(verdict(Phase::Selected, widen), "");
    assert!(verdict(Phase::Legalised, widen).ends_with("cannot be encoded"));
}
