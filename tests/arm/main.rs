//! Compiles programs with the `attributor` command and runs them under QEMU. `scripts/install-tools` has the tools.

mod abi;
mod cases;
mod csmith;
mod debugging;
mod exceptions;
mod expressions;
mod facts;
mod firmware;
mod image;
mod indirect_calls;
mod libraries;
mod linking;
mod output;
mod requests;
mod rewrites;
mod rust;
mod shapes;
mod stack;
mod support;
