//! Reads, holds, builds and writes LLVM IR. Links no LLVM.
//!
//! A [`Module`] is flat tables addressed by typed 32-bit indices, beside the text they were read from.
//!
//! | To | See |
//! | --- | --- |
//! | Read and check text or bitcode | [`Module::parse`], [`ParseError`] |
//! | Read a build's objects and archives | [`Loader`] |
//! | Look inside | [`Global`], [`Body`], [`Op`], [`Value`], [`Type`], [`AttrSet`] |
//! | Ask what it means | [`Binding`], [`GlobalUses`], [`Intrinsic`], [`MemoryUse`], [`OperandRole`], [`graph`] |
//! | Say where something came from | [`Module::position`], [`Module::source_frames`], [`Node`] |
//! | Write it back with new attributes | [`Module::write`], [`AttrEdits`] |
//! | Change instructions, blocks and signatures | [`edit`] |
//! | Make a module in code | [`build`] |
//! | Make one program of several | [`Module::link`], [`Module::internalize`] |
//!
//! This lists the direct calls in a module:
//!
//! ```
//! use attributor_ir::{Module, Operand};
//!
//! let module = Module::parse("declare void @abort()\ndefine void @fail() { call void @abort() unreachable }")?;
//! let mut calls = Vec::new();
//! for caller in module.globals() {
//!     let Some(body) = module.body(caller) else { continue };
//!     for call in body.insts().filter_map(|inst| body[inst].op.call()) {
//!         if let Operand::Global(callee) = body[call].callee.kind() {
//!             calls.push(format!("{} calls {}", module[caller].name, module[callee].name));
//!         }
//!     }
//! }
//! assert_eq!(calls, ["fail calls abort"]);
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```
//!
//! An id means something only in the module or body that it came from. With another's, indexing may panic.

mod assembly;
mod attrs;
mod binding;
mod bitcode;
mod body;
pub mod build;
mod byte_set;
mod constant;
mod data_layout;
mod debug_info;
mod debug_records;
pub mod edit;
mod effects;
mod error;
mod fp_classes;
mod global;
mod global_uses;
pub mod graph;
mod index;
mod inlining;
mod input_file;
mod inst;
mod intrinsic;
mod layout;
pub mod library;
mod limits;
mod link;
mod load;
mod metadata;
mod module;
mod operators;
mod read;
mod renumber;
mod source;
mod spelling;
mod tables;
mod text;
mod triple;
mod types;
mod verify;
mod write;

pub use assembly::{AsmBehaviour, AsmDefinition, AsmReader};
pub use attrs::{
    Attr, AttrList, AttrListId, AttrSet, AttrSetId, CaptureParts, Captures, IntRange, MemoryEffects, MemoryLocation,
    ModRef,
};
pub use binding::Binding;
pub use body::{BlockId, Body, InstId};
pub use byte_set::ByteSet;
pub use constant::{ConstId, Constant, InlineAsm, Operand, Value};
pub use data_layout::DataLayout;
pub use debug_info::SourceFrame;
pub use debug_records::{DebugLocation, DebugOperand, DebugRecord, DebugRole};
pub use effects::{MemoryUse, OperandRole};
pub use error::ParseError;
pub use fp_classes::FpClasses;
pub use global::{
    CallingConv, Comdat, ComdatId, ComdatKind, Function, Global, GlobalId, GlobalKind, Linkage, Name, TlsModel,
    UnnamedAddr, Variable, Visibility,
};
pub use global_uses::GlobalUses;
pub use index::{Id, IdRange, IdVec, List};
pub use inlining::{InlinedCall, InlinedId, Inlining, Origin, Subprogram};
pub use input_file::FileId;
pub use inst::{Access, Bundle, Call, CallId, Case, Clause, Incoming, Inst, Op, TailKind};
pub use intrinsic::{Intrinsic, IntrinsicKind};
pub use layout::{Align, Layout};
pub use link::{HiddenName, LinkError};
pub use load::{FilePart, Loaded, Loader};
pub use metadata::{Field, Metadata, Node};
pub use module::Module;
pub use operators::{AtomicOp, BinaryOp, CastOp, FloatPredicate, InstFlags, IntPredicate, Ordering};
pub use source::{Excerpt, Position, SourceOffset};
pub use types::{FloatKind, FunctionType, StructType, Type, TypeId};
pub use write::{AttrEdits, AttrPosition, Dialect};

/// Runs the examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../docs/ir.md")]
struct Manual;
