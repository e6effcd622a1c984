//! The `attributor` command.

fn main() {}
