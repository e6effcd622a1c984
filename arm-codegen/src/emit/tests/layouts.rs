//! Whole functions: branches, tables, pools, relocations and unwind tables must link to the same bytes either way.

use attributor_ir::{GlobalId, Id, Module};
use fastrand::Rng;

use super::instructions::{CONDITIONS, Generator};
use super::{GNU, convert, section};
use crate::emit::{Route, assemble, write};
use crate::encode::is_available;
use crate::mir::*;
use crate::plan::Plan;
use crate::target::{Isa, Relocation};
use crate::{Format, Options};

const MODULE: &str = r#"
target datalayout = "e-m:e-p:32:32-i64:64"
define void @subject() { unreachable }
@variable = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]
@per_thread = thread_local global i32 5
define weak void @__aeabi_unwind_cpp_pr0() section "other" { unreachable }
define weak void @__aeabi_unwind_cpp_pr1() section "other" { unreachable }
"#;

struct Builder {
    generator: Generator,
    listing: Listing,
    /// One in so many instructions is a branch or a literal load.
    rarity: usize,
    /// The global offset table gets one entry, since the order of several would follow the symbol table's.
    table_reach: Reach,
}

impl Builder {
    fn new(isa: Isa, seed: u64) -> Builder {
        let mut generator =
            Generator { dice: Rng::with_seed(seed), isa: if isa.is_thumb() { Isa::Thumb } else { isa } };
        let label_count = generator.pick(&[2, 10, 60, 400]);
        let table_reach = generator.pick(&[Reach::Got, Reach::TlsInitialExec, Reach::TlsGeneralDynamic]);
        Builder {
            table_reach,
            rarity: generator.pick(&[2, 8, 600]),
            generator,
            listing: listing(GlobalId::new(0), isa, label_count),
        }
    }

    fn build(mut self) -> Listing {
        let block_len = self.generator.pick(&[3, 12, 150]);
        for block in 0..self.listing.label_count {
            self.listing.code.push(Op::Label(Label::new(block)).into());
            for _ in 0..self.generator.dice.usize(1..block_len) {
                let is_flexible = self.generator.dice.usize(..self.rarity) == 0;
                let inst = if is_flexible { self.flexible(block) } else { self.generator.inst() };
                self.listing.code.extend(self.within_instruction_set(inst));
            }
        }
        self.listing.code.push(Op::JumpTo(Reg::LR).into());
        let steps = (0..self.generator.dice.usize(..5)).map(|_| self.frame_step()).collect();
        Listing { unwind: Some(Unwind { steps, ..Unwind::default() }), ..self.listing }
    }

    fn within_instruction_set(&self, inst: Inst) -> Option<Inst> {
        let (isa, plain) = (self.listing.isa, Inst { flags: Flags::Dead, ..inst.op.into() });
        match inst.op {
            _ if !isa.is_thumb1() => Some(inst),
            Op::Goto(_) | Op::GotoIfZero { .. } => Some(inst),
            Op::Call { .. } | Op::TailCall(_) => Some(plain),
            Op::System(SystemOp::Hint(0)) => None,
            Op::TableJump { index, table, .. } => Some(Op::TableJump { index, scratch: Some(Reg::R1), table }.into()),
            _ => is_available(plain, isa).then_some(plain),
        }
        .filter(|inst| !isa.is_thumb1() || !matches!(inst.op, Op::GotoIfZero { reg, .. } if !reg.is_low()))
    }

    fn label_near(&mut self, block: usize) -> Label {
        let spread = self.generator.pick(&[2, 2, 8, 400]);
        Label::new(
            self.generator.dice.usize(block.saturating_sub(spread / 2)..self.listing.label_count.min(block + spread)),
        )
    }

    fn flexible(&mut self, block: usize) -> Inst {
        use Reach::*;
        let (target, generator) = (self.label_near(block), &mut self.generator);
        let (dst, class) = (generator.core(), generator.pick(&[Class::Single, Class::Double]));
        let [subject, variable, per_thread, weak] = [0, 1, 2, 3].map(|index| Symbol::Global(GlobalId::new(index)));
        let callee = generator.pick(&[subject, weak]);
        let op = match generator.dice.u8(..12) {
            0..3 => Op::Goto(target),
            3 => return Op::GotoIfZero { reg: dst, when: generator.pick(&[Cond::Eq, Cond::Ne]), target }.into(),
            4 | 5 => Op::Const { dst, value: generator.number().wrapping_mul(0x0135_7901) },
            6 => Op::FloatConst { dst: generator.reg(class), bits: [generator.number(), generator.number()] },
            7 => {
                let reach = generator.pick(&[Absolute, PcRelative]);
                Op::Address {
                    dst,
                    symbol: generator.pick(&[subject, variable]),
                    addend: 4 * generator.dice.i32(-2..3),
                    reach,
                }
            }
            8 => {
                let reach = generator.pick(&[TlsLocalExec, self.table_reach]);
                Op::Address { dst, symbol: if reach == Got { variable } else { per_thread }, addend: 0, reach }
            }
            9 => generator.pick(&[Op::Call { callee: Callee::Direct(callee), pad: None }, Op::TailCall(callee)]),
            10 => generator.jump(),
            _ => {
                let entries = (0..generator.dice.usize(1..12)).map(|_| self.label_near(block)).collect();
                return Op::TableJump { index: dst, scratch: None, table: self.listing.tables.push(entries) }.into();
            }
        };
        Inst::from(op).when(if generator.dice.bool() { generator.pick(&CONDITIONS) } else { Cond::Always })
    }

    fn frame_step(&mut self) -> FrameStep {
        let generator = &mut self.generator;
        let (mask, first) = (generator.dice.u16(..) & 0x4fff, generator.pick(&[0, 5, 9]));
        match generator.dice.u8(..5) {
            0 => FrameStep::Save(RegList(mask | 0x20)),
            1 => FrameStep::Save(RegList(0xff0 >> (mask & 7) & 0xff0 | mask & 0x4000)),
            2 => FrameStep::SaveFloats(DoubleRun { first, count: generator.dice.u8(1..7) }),
            _ => FrameStep::Pad(4 * generator.pick(&[1, 63, 64, 65, 128, 129, 300, 100_000])),
        }
    }
}

fn listing(function: GlobalId, isa: Isa, label_count: usize) -> Listing {
    Listing { label_count, is_link_free: true, ..Listing::new(function, isa) }
}

/// The program that `subject` links to, by way of `format`.
fn link(subject: Listing, relocation: Relocation, format: Format) -> Vec<u8> {
    let (module, isa) = (Module::parse(MODULE).unwrap(), subject.isa);
    let (triple, cpu) = match isa {
        Isa::A32 => ("armv7a-linux-gnueabihf", "cortex-a7"),
        Isa::Thumb => ("thumbv7a-linux-gnueabihf", "cortex-a7"),
        Isa::V6M => ("thumbv6m-none-eabi", "cortex-m0"),
        Isa::V8MBase => ("thumbv8m.base-none-eabi", "cortex-m23"),
    };
    let options = Options::default().target(triple).cpu(cpu).relocation(relocation).format(format);
    let plan = Plan::new(&module, &options, None).unwrap();
    let route = Route::of(&plan, [&subject].into_iter());
    let routine =
        |index| Listing { code: vec![Op::JumpTo(Reg::LR).into(); 2], ..listing(GlobalId::new(index), isa, 0) };
    let functions = [subject, routine(3), routine(4)].map(|listing| assemble(&plan, route, listing, None).unwrap());
    let file = write(&plan, route, functions.into()).unwrap();
    let object = if format == Format::Object { file } else { convert(GNU, &file) };
    convert(
        &["ld.lld-22", "-e", "subject", "--image-base=0", "-Ttext=0x10000", "--section-start=.ARM.extab=0x4000"],
        &object,
    )
}

fn compare(make: impl Fn() -> Listing, relocation: Relocation, case: &str) {
    let [ours, theirs] = [Format::Object, Format::Assembly].map(|format| link(make(), relocation, format));
    for name in [".text", ".ARM.exidx", ".ARM.extab"] {
        let (ours, theirs) = (section(&ours, name), section(&theirs, name));
        let difference = ours.iter().zip(theirs).position(|(ours, theirs)| ours != theirs);
        // The assembler pads a section to whole words.
        assert_eq!((difference, ours.len().div_ceil(4)), (None, theirs.len().div_ceil(4)), "{name} of {case}");
    }
}

#[test]
fn generated_functions_link_to_the_same_bytes() {
    for seed in 0..110 {
        let isa = match seed {
            80.. => [Isa::V6M, Isa::V6M, Isa::V8MBase][seed as usize % 3],
            _ if seed % 4 == 0 => Isa::A32,
            _ => Isa::Thumb,
        };
        let relocation = if seed % 8 < 4 { Relocation::Static } else { Relocation::Pie };
        compare(|| Builder::new(isa, seed).build(), relocation, &format!("seed {seed}"));
    }
}

#[test]
fn branches_and_tables_span_more_than_a_megabyte() {
    let make = |isa: Isa| {
        let mut listing = listing(GlobalId::new(0), isa, 2);
        let (start, end) = (Label::new(0), Label::new(1));
        let table = listing.tables.push(vec![end, start, end]);
        listing.code = vec![
            Op::Label(start).into(),
            Inst::from(Op::Goto(end)).when(Cond::Hi),
            Op::GotoIfZero { reg: Reg::R1, when: Cond::Eq, target: end }.into(),
            Op::TableJump { index: Reg::R0, scratch: isa.is_thumb1().then_some(Reg::R0), table }.into(),
        ];
        listing.code.extend(vec![
            Inst::from(Op::Const { dst: Reg::R2, value: 0x1234 });
            if isa.is_thumb1() { 70_000 } else { 270_000 }
        ]);
        listing.code.extend([
            Op::Label(end).into(),
            Inst::from(Op::Goto(start)).when(Cond::Eq),
            Op::JumpTo(Reg::LR).into(),
        ]);
        listing
    };
    for isa in [Isa::Thumb, Isa::V6M] {
        compare(|| make(isa), Relocation::Static, "the long function");
    }
}
