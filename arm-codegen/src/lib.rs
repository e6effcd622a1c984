//! ARMv7 code from LLVM IR and inferred facts.
