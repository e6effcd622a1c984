// The program's panic handler and allocator put no other function in doubt.
// build: -O --crate-type=lib -Cpanic=abort
// build: -O -Clto -Cpanic=abort --crate-type=staticlib
// check: --deny panic,alloc
#![no_std]
#[panic_handler] fn stop(_: &core::panic::PanicInfo) -> ! { loop {} }
#[unsafe(no_mangle)] pub fn bad_at(bytes: &[u8], index: usize) -> u8 { bytes[index] }
#[unsafe(no_mangle)] pub fn ok_first(bytes: &[u8]) -> u8 { bytes.first().copied().unwrap_or(0) }
