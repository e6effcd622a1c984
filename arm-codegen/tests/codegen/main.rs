//! Tests of the code generator that need no tool.

mod growth;
mod layers;
mod masks;
mod outlining;
mod passes;
mod shapes;
