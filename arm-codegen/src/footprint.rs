//! What each function's final code takes up: in its section, and on the stack.

use attributor_ir::{AsmBehaviour, AsmReader, AttrSetId, GlobalId, Module};
use rayon::prelude::*;

use crate::frame::Frame;
use crate::ipra::Wanted;
use crate::mir::{Callee, Contract, Listing, Op, Symbol};
use crate::pipeline::{generate, largest_first, with_plan};
use crate::stages::Finished;
use crate::{Error, Options, emit};

/// The room that each function needs in the code that [`compile`](crate::compile) makes with the same options.
///
/// ```
/// use attributor_arm::{Options, measure};
///
/// let module = attributor_ir::Module::parse(
///     r#"target triple = "thumbv7m-none-eabi"
///     define void @nothing() { ret void }"#,
/// )?;
/// let footprints = measure(&module, &Options::default())?;
/// assert_eq!((footprints[0].code_bytes, footprints[0].frame_bytes), (2, 0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn measure(module: &Module, options: &Options) -> Result<Vec<Footprint>, Error> {
    with_plan(module, options, None, |plan| {
        let (mut code, assembly) = (generate(plan, Wanted::Used)?, AsmReader::new(module, "arm"));
        // A fragment runs in its function's frame, so its calls count as that function's.
        let describe = |Finished { listing, frame, .. }: &Finished| Footprint::of(listing, frame, &assembly);
        let mut footprints: Vec<_> = code.functions.par_iter().map(describe).collect();
        let fragments = code.outline(plan)?;
        let listings = code.functions.into_iter().map(|function| function.listing).chain(fragments).collect();
        let weigh = |listing: Listing| Ok((listing.function, emit::assemble(plan, code.route, listing, None)?.size()));
        for (function, bytes) in largest_first(listings, |listing| listing.code.len(), weigh)? {
            let position = footprints.partition_point(|footprint| footprint.function < function);
            footprints[position].code_bytes += bytes;
        }
        Ok(footprints)
    })
}

/// The room that one compiled function needs, and whom it calls. [`measure`] makes these.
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
    /// Its instructions, tables and literals. For inline assembly this is an estimate. Code that has been outlined
    /// counts towards just one of the functions that share it.
    pub code_bytes: u64,
    /// The most stack that it holds itself, realignment included.
    pub frame_bytes: u64,
    /// The stack that a linker's veneer may use on the way here. It is free again before the function starts.
    pub veneer_bytes: u64,
    /// Whether an `alloca` adds an amount to that which is known only at run time.
    pub is_dynamic: bool,
    /// Whether it has inline assembly that may use the stack or go to another function.
    pub has_opaque_assembly: bool,
    /// What all its inline assembly may do.
    pub assembly: AsmBehaviour,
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
    /// The function that the `"trap-func-name"` of these attributes names, where the module does not declare it.
    TrapFunction(AttrSetId),
    /// An address in a register.
    Indirect,
}

impl Footprint {
    /// Everything but the code's size, which is known only once the listing has been consumed.
    fn of(listing: &Listing, frame: &Frame, reader: &AsmReader) -> Footprint {
        // Rounding down a pointer that is aligned to four bytes, at the least.
        let frame_bytes = u64::from(frame.size()) + frame.realignment.map_or(0, |align| u64::from(align.max(8)) - 4);
        // With no free register to load an address into, GNU ld pushes one and lld two.
        let veneer_bytes = if listing.isa.is_thumb1() { 8 } else { 0 };
        let is_dynamic = frame.is_dynamic;
        let calling = listing.contracts.iter().filter(|(_, contract)| matches!(contract, Contract::Calls { .. }));
        let mut calls: Vec<_> = calling.map(|&(position, _)| call_made_by(listing.code[position].op)).collect();
        calls.sort_unstable();
        calls.dedup();
        let texts = listing.code.iter().filter_map(|inst| if let Op::Asm(text) = inst.op { Some(text) } else { None });
        let assembly = reader.read_all(texts.map(|text| &listing.asm[text][..]));
        let leaves = assembly.calls_indirectly || !assembly.callees.is_empty();
        let has_opaque_assembly = leaves || assembly.uses_stack || assembly.is_unrecognised;
        let function = listing.function;
        Footprint {
            function,
            code_bytes: 0,
            frame_bytes,
            veneer_bytes,
            is_dynamic,
            has_opaque_assembly,
            assembly,
            calls,
        }
    }
}

/// `op` is known to call.
fn call_made_by(op: Op) -> Call {
    let (callee, is_tail) = match op {
        Op::Call { callee, .. } => (callee, false),
        Op::TailCall(symbol) => (Callee::Direct(symbol), true),
        _ => return Call { target: CallTarget::Indirect, is_tail: matches!(op, Op::JumpTo(_)) },
    };
    let target = match callee {
        Callee::Direct(Symbol::Global(global)) => CallTarget::Global(global),
        Callee::Direct(Symbol::Runtime(runtime)) => CallTarget::Runtime(runtime.name()),
        Callee::Direct(Symbol::TrapFunction(attrs)) => CallTarget::TrapFunction(attrs),
        Callee::Direct(Symbol::Block(..) | Symbol::Fragment(_)) | Callee::Indirect(_) => CallTarget::Indirect,
    };
    Call { target, is_tail }
}
