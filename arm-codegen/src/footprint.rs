//! What each function's final code takes up: in its section, and on the stack.

use attributor_ir::GlobalId;

use crate::frame::Frame;
use crate::mir::{Callee, Listing, Op, Reg, Symbol};

/// The room that one compiled function needs, and whom it calls. [`measure`](crate::measure) makes these.
///
/// ```
/// use attributor_arm::{CallTarget, Options, measure};
///
/// let module = attributor_ir::Module::parse(
///     r#"target triple = "thumbv7m-none-eabi"
///     define i64 @share(i64 %all, i64 %parts) { %each = udiv i64 %all, %parts ret i64 %each }"#,
/// )?;
/// let share = &measure(&module, &Options::default())?[0];
/// assert_eq!((share.frame_bytes, share.is_dynamic), (8, false));
/// assert_eq!((share.calls[0].target, share.calls[0].is_tail), (CallTarget::Runtime("__aeabi_uldivmod"), false));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Footprint {
    /// The function.
    pub function: GlobalId,
    /// Its instructions, tables and literals. For inline assembly this is an estimate.
    pub code_bytes: u64,
    /// The most stack that it holds itself, realignment included.
    pub frame_bytes: u64,
    /// Whether an `alloca` adds an amount to that which is known only at run time.
    pub is_dynamic: bool,
    /// Whether it has inline assembly that may use the stack or go to another function.
    pub has_opaque_assembly: bool,
    /// Its distinct calls, those of the run-time library included.
    pub calls: Vec<Call>,
}

/// A call in generated code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Call {
    /// What is called.
    pub target: CallTarget,
    /// Whether the caller's frame is gone by then.
    pub is_tail: bool,
}

/// Where a [`Call`] goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum CallTarget {
    /// A function, alias or ifunc of the module.
    Global(GlobalId),
    /// A function that the code generator chose to call, such as `__aeabi_ldivmod`.
    Runtime(&'static str),
    /// An address in a register. As a tail call, this may also be a computed `goto`.
    Indirect,
}

impl Footprint {
    /// Everything but the code's size, which is known only once the listing has been consumed.
    pub(crate) fn of(listing: &Listing, frame: &Frame) -> Footprint {
        // Rounding down a pointer that is aligned to four bytes, at the least.
        let frame_bytes = u64::from(frame.size()) + frame.realignment.map_or(0, |align| u64::from(align.max(8)) - 4);
        let is_dynamic = frame.is_dynamic;
        let mut calls: Vec<_> = listing.code.iter().filter_map(|inst| call_made_by(inst.op)).collect();
        calls.sort_unstable();
        calls.dedup();
        let is_opaque = |op| matches!(op, Op::Asm(text) if is_opaque(&String::from_utf8_lossy(&listing.asm[text])));
        let has_opaque_assembly = listing.code.iter().any(|inst| is_opaque(inst.op));
        Footprint { function: listing.function, code_bytes: 0, frame_bytes, is_dynamic, has_opaque_assembly, calls }
    }
}

fn call_made_by(op: Op) -> Option<Call> {
    let (callee, is_tail) = match op {
        Op::Call { callee, .. } => (callee, false),
        Op::TailCall(symbol) => (Callee::Direct(symbol), true),
        Op::JumpTo(reg) if reg != Reg::LR => (Callee::Indirect(reg), true),
        _ => return None,
    };
    let target = match callee {
        Callee::Direct(Symbol::Global(global)) => CallTarget::Global(global),
        Callee::Direct(Symbol::Runtime(runtime)) => CallTarget::Runtime(runtime.name()),
        Callee::Direct(Symbol::Block(..)) | Callee::Indirect(_) => CallTarget::Indirect,
    };
    Some(Call { target, is_tail })
}

/// Whether assembly names sp or pc, pushes, branches other than to a numbered label, or hides what it does.
fn is_opaque(source: &str) -> bool {
    let source = source.to_ascii_lowercase();
    let is_separator = |letter: char| !letter.is_alphanumeric() && !"._$".contains(letter);
    source.lines().flat_map(|line| line.split('@').next().unwrap_or_default().split(';')).any(|statement| {
        let mut words = statement.split(is_separator).filter(|word| !word.is_empty());
        let is_numbered = |word: &str| word.starts_with(|first: char| first.is_ascii_digit());
        let Some(mnemonic) = words.find(|word| !is_numbered(word) && !statement.contains(&format!("{word}:"))) else {
            return false;
        };
        let operands: Vec<_> = words.collect();
        let starts_with_any = |stems: &[&str]| stems.iter().any(|stem| mnemonic.starts_with(stem));
        let is_branch = starts_with_any(&["b", "cb"]) && !starts_with_any(&["bic", "bf", "bkpt"]);
        let stays = operands.last().is_some_and(|&to| is_numbered(to) || (to == "lr" && mnemonic.starts_with("bx")));
        starts_with_any(&[".", "push", "vpush", "srs"])
            || (is_branch && !stays)
            || operands.iter().any(|operand| ["sp", "r13", "pc", "r15"].contains(operand))
    })
}

#[cfg(test)]
mod tests {
    use super::is_opaque;

    #[test]
    fn only_assembly_that_keeps_to_itself_is_clear() {
        for source in ["cpsid i", "1: ldrex r0, [r1]; bic r0, #1\n bne 1b @ push", "again: wfi\n bx lr"] {
            assert!(!is_opaque(source), "{source}");
        }
        for source in
            ["PUSH {r4}", "x: sub sp, #8", "nop; bl f", "b elsewhere", "blx r3", ".inst 0xb500", "ldr pc, [r0]"]
        {
            assert!(is_opaque(source), "{source}");
        }
    }
}
