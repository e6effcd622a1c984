//! The rules that reach beyond one instruction. The grammar checks names and the types of operands as it reads.
//!
//! These are the rules that analyses and code generators lean on, not all of LLVM's: whatever LLVM accepts must pass,
//! and whatever passes must be safe to work on.

mod asm;
mod attrs;
mod body;
mod edges;
mod globals;
mod intrinsics;

pub(crate) use asm::check_asm;
pub(crate) use attrs::check_attrs;
pub(crate) use body::BodyVerifier;
pub(crate) use globals::check_globals;
pub(crate) use intrinsics::identify_intrinsics;
