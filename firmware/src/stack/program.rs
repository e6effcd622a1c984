//! Machine code as far as the stack is concerned, wherever it was read from.

use attributor::Location;
use attributor_ir::{IdVec, define_id};
use serde::Serialize;

use super::System;

define_id! {
    /// A function in a [`Program`].
    pub struct FunctionId;
}

/// Frames and calls. [`Program::compiled`] describes our own code, and [`Program::linked`] an image from any compiler.
///
/// ```
/// use attributor_firmware::stack::{Call, Function, Program};
///
/// let mut program = Program::default();
/// let leaf = program.functions.push(Function::new("leaf", 16));
/// let main = program.functions.push(Function::new("main", 24));
/// program.functions[main].calls.push(Call::new(leaf, 12));
/// assert_eq!(program.bound(["main"], &Default::default())?.bounds[0].bytes, 28);
/// # Ok::<(), attributor_firmware::stack::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Program {
    /// Every function that is defined or called.
    pub functions: IdVec<FunctionId, Function>,
    /// A sentence for each input that could not be used.
    pub warnings: Vec<String>,
    pub(crate) system: Option<System>,
}

/// One function, or one more name for one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// Its symbol.
    pub symbol: String,
    /// The most stack that it holds itself.
    pub frame_bytes: u64,
    /// The calls whose targets are known.
    pub calls: Vec<Call>,
    /// What is not known.
    pub gaps: Vec<Gap>,
    /// The function that it is an alias of.
    pub aliasee: Option<FunctionId>,
    /// Whether this alias was a function of its own, with the same code. Its calls then need settings of their own.
    pub is_merged: bool,
    pub(crate) role: Role,
    pub(crate) uses_floats: bool,
}

/// Whether a [`Function`] is one that a name can mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Code,
    /// That function as some of its callers use it. Its settings apply.
    Copy(FunctionId),
    /// No code, but a set of callees that many pointers share, so that the number of calls stays linear.
    Junction,
}

impl Function {
    /// One that calls nothing.
    pub fn new(symbol: impl Into<String>, frame_bytes: u64) -> Self {
        Self {
            symbol: symbol.into(),
            frame_bytes,
            calls: Vec::new(),
            gaps: Vec::new(),
            aliasee: None,
            is_merged: false,
            role: Role::Code,
            uses_floats: false,
        }
    }

    pub(crate) fn junction(symbol: impl Into<String>, callees: impl IntoIterator<Item = FunctionId>) -> Self {
        Self { role: Role::Junction, calls: callees.into_iter().map(Call::tail).collect(), ..Self::new(symbol, 0) }
    }

    /// One whose code is not in view.
    pub fn outside(symbol: impl Into<String>) -> Self {
        Self { gaps: vec![Gap::new(GapKind::Outside, None)], ..Self::new(symbol, 0) }
    }

    pub(super) fn has_gap(&self, kind: GapKind) -> bool {
        self.gaps.iter().any(|gap| gap.kind == kind)
    }
}

/// A call of a known function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    /// What is called.
    pub callee: FunctionId,
    /// The bytes of its frame that the caller holds meanwhile; absent for a tail call.
    pub held_bytes: Option<u64>,
    /// Where it was written.
    pub location: Option<Location>,
}

impl Call {
    /// A call that returns to the caller.
    pub fn new(callee: FunctionId, held_bytes: u64) -> Self {
        Self { callee, held_bytes: Some(held_bytes), location: None }
    }

    /// A call for which the caller has given up its frame.
    pub fn tail(callee: FunctionId) -> Self {
        Self { callee, held_bytes: None, location: None }
    }
}

/// Something in a function that may use more stack than is known.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gap {
    /// What it is.
    pub kind: GapKind,
    /// Where it was written.
    pub location: Option<Location>,
    /// The functions whose own code it is, innermost first: the symbol of an inlined one, or `None` for the function
    /// that has the gap. A setting for any of them applies to it.
    pub authors: Vec<Option<String>>,
    /// For an indirect call, whether the caller has given up its frame.
    pub is_tail_call: bool,
    /// What more can be said, such as the address of an instruction.
    pub detail: Option<String>,
    /// For an indirect call, what the caller holds, if that is less than its frame.
    pub(crate) held_bytes: Option<u64>,
    /// For an indirect call, all that it can reach. It is then no gap, but a setting may narrow it.
    pub(crate) at_worst: Option<FunctionId>,
}

impl Gap {
    /// One that belongs to the function itself.
    pub fn new(kind: GapKind, location: Option<Location>) -> Self {
        Self {
            kind,
            location,
            authors: vec![None],
            is_tail_call: false,
            detail: None,
            held_bytes: None,
            at_worst: None,
        }
    }
}

/// Why a bound is incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum GapKind {
    /// A cycle of calls. [`Settings::recursion`](super::Settings::recursion) closes it.
    Recursion,
    /// An allocation whose size is known only at run time. [`Settings::dynamic`](super::Settings::dynamic) closes it.
    DynamicAlloca,
    /// A call whose targets are unknown. [`Settings::indirect`](super::Settings::indirect) closes it.
    IndirectCall,
    /// Assembly or machine code that is not understood. [`Settings::dynamic`](super::Settings::dynamic) closes it.
    InlineAssembly,
    /// The linker or the loader may take another definition. [`Settings::depth`](super::Settings::depth) closes it.
    Replaceable,
    /// Its code is not in view. [`Settings::depth`](super::Settings::depth) closes it.
    Outside,
    /// A task whose entry is unknown. [`Settings::task`](super::Settings::task) closes it.
    Task,
    /// Another vector table is put in place. [`Settings::handlers`](super::Settings::handlers) closes it.
    Vectors,
}
