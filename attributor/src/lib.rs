//! The fixpoint engine and the attributes built on it.
