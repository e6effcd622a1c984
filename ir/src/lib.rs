//! Reads, holds, builds and writes LLVM IR. Links no LLVM.
//!
//! A [`Module`] is immutable: flat tables addressed by typed 32-bit indices, beside the text they were read from.

mod attrs;
mod body;
pub mod build;
mod constant;
mod data_layout;
mod debug_info;
mod error;
mod global;
mod index;
mod inst;
mod layout;
mod limits;
mod link;
mod metadata;
mod module;
mod read;
mod renumber;
mod source;
mod spelling;
mod tables;
mod text;
mod types;
mod verify;
mod write;

pub use attrs::{
    Attr, AttrList, AttrListId, AttrSet, AttrSetId, CaptureParts, Captures, IntRange, MemoryEffects, MemoryLocation,
    ModRef,
};
pub use body::{BlockId, Body, InstId};
pub use constant::{ConstId, Constant, InlineAsm, Operand, Value};
pub use data_layout::DataLayout;
pub use debug_info::SourceFrame;
pub use error::ParseError;
pub use global::{
    CallingConv, Comdat, ComdatId, ComdatKind, Function, Global, GlobalId, GlobalKind, Linkage, Name, TlsModel,
    UnnamedAddr, Variable, Visibility,
};
pub use index::{Id, IdRange, IdVec, List};
pub use inst::{
    Access, AtomicOp, BinaryOp, Bundle, Call, CallId, Case, CastOp, Clause, FloatPredicate, Incoming, Inst, InstFlags,
    IntPredicate, Op, Ordering, TailKind,
};
pub use layout::{Align, Layout};
pub use link::LinkError;
pub use metadata::{Metadata, Node};
pub use module::Module;
pub use source::{Excerpt, Position, SourceOffset};
pub use types::{FloatKind, FunctionType, StructType, Type, TypeId};
pub use write::{AttrEdits, AttrPosition, Dialect};
