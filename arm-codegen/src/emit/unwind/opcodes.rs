//! The byte code that undoes a prologue (EHABI32 10.3).

use super::push_unsigned;
use crate::mir::{DoubleRun, FrameStep, Reg, RegList};

const FINISH: u8 = 0xb0;

/// The opcodes that undo `steps`, last step first.
pub fn undo(steps: &[FrameStep]) -> Vec<u8> {
    let mut opcodes = Vec::new();
    // How far the stack pointer has still to move; neighbouring moves make one opcode.
    let mut distance = 0;
    for &step in steps.iter().rev() {
        match step {
            FrameStep::Pad(bytes) => distance += i64::from(bytes),
            FrameStep::SetFramePointer { reg, offset } => {
                opcodes.push(0x90 | reg.number() as u8);
                distance = -i64::from(offset);
            }
            FrameStep::Save(regs) => {
                move_stack(&mut opcodes, std::mem::take(&mut distance));
                pop(&mut opcodes, regs);
            }
            FrameStep::SaveFloats(run) => {
                move_stack(&mut opcodes, std::mem::take(&mut distance));
                pop_floats(&mut opcodes, run);
            }
        }
    }
    move_stack(&mut opcodes, distance);
    opcodes
}

/// `header` and `opcodes` in words, most significant byte first.
pub fn words(header: &[u8], opcodes: &[u8]) -> Vec<u32> {
    let mut bytes = [header, opcodes].concat();
    bytes.resize(bytes.len().next_multiple_of(4), FINISH);
    bytes.as_chunks().0.iter().map(|&word| u32::from_be_bytes(word)).collect()
}

fn move_stack(opcodes: &mut Vec<u8>, distance: i64) {
    if distance > 0x200 {
        opcodes.push(0xb2);
        return push_unsigned(opcodes, ((distance - 0x204) / 4) as u32);
    }
    let direction = if distance < 0 { 0x40 } else { 0 };
    let mut words = distance.abs() / 4;
    while words > 0 {
        let step = (words - 1) % 64 + 1;
        opcodes.push(direction | (step - 1) as u8);
        words -= step;
    }
}

fn pop(opcodes: &mut Vec<u8>, RegList(regs): RegList) {
    let (arguments, saved) = (regs & 0xf, regs >> 4);
    if arguments != 0 {
        opcodes.extend([0xb1, arguments as u8]);
    }
    let link = 1 << (Reg::LR.number() - 4);
    let run = saved.trailing_ones();
    if (1..=8).contains(&run) && (saved & !link) >> run == 0 {
        opcodes.push(if saved & link == 0 { 0xa0 } else { 0xa8 } | (run - 1) as u8);
    } else if saved != 0 {
        opcodes.extend((0x8000 | saved).to_be_bytes());
    }
}

fn pop_floats(opcodes: &mut Vec<u8>, DoubleRun { first, count }: DoubleRun) {
    if first == 8 {
        opcodes.push(0xd0 | (count - 1));
    } else {
        opcodes.extend([0xc9, first << 4 | (count - 1)]);
    }
}
