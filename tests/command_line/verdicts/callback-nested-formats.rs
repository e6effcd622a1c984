// Formatting goes through `core::fmt::write` once for each level of a value. That is no recursion unless the type is.
// build: -Copt-level=s -Clto -Cpanic=abort --crate-type=staticlib -Cdebuginfo=line-tables-only
// build: -Copt-level=3 -Clto -Cpanic=abort --crate-type=staticlib -Cdebuginfo=line-tables-only
// check: --deny recurse --whole-program
#![no_std]
use core::fmt::{self, Display, Formatter, Write};
struct Count(usize);
impl Write for Count {
    fn write_str(&mut self, text: &str) -> fmt::Result { self.0 = self.0.wrapping_add(text.len()); Ok(()) }
}
struct Point(i32, i32);
impl Display for Point {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result { write!(out, "({}, {:4x})", self.0, self.1) }
}
#[derive(Debug)] #[allow(dead_code)] struct Reading { channel: u8, value: Option<i32> }
struct Countdown(u32);
impl Display for Countdown {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if self.0 == 0 { Ok(()) } else { write!(out, "{} {}", self.0, Countdown(self.0 - 1)) }
    }
}
fn measure(arguments: fmt::Arguments) -> usize { let mut count = Count(0); let _ = count.write_fmt(arguments); count.0 }
#[unsafe(no_mangle)] pub fn ok_point(x: i32) -> usize { measure(format_args!("at {}", Point(x, x))) }
#[unsafe(no_mangle)] pub fn ok_derived(x: i32) -> usize { measure(format_args!("{:?}", Reading { channel: 1, value: Some(x) })) }
#[unsafe(no_mangle)] pub fn bad_countdown(x: u32) -> usize { measure(format_args!("{}", Countdown(x))) }
#[panic_handler] fn stop(_: &core::panic::PanicInfo) -> ! { loop {} }
