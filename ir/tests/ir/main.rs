//! Tests of the crate's public interface. Those that compare with LLVM need its tools, which `scripts/test` installs.

mod bitcode;
mod build;
mod errors;
mod grammar;
mod layouts;
mod limits;
mod link;
mod llvm;
mod llvm23;
mod load;
mod meaning;
mod metadata;
mod support;
mod variants;
mod write;
mod write_linked;
