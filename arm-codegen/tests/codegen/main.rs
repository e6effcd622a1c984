//! Tests of the code generator that need no tool.

mod growth;
mod passes;
mod shapes;
