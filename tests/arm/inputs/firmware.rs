//! A Rust program that needs no library, not even `core`, so that any rustc can build it for any ARM target.

#![feature(auto_traits, lang_items, no_core)]
#![allow(dead_code, internal_features)]
#![no_core]
#![no_std]
#![no_main]

#[lang = "pointee_sized"]
trait PointeeSized {}
#[lang = "meta_sized"]
trait MetaSized: PointeeSized {}
#[lang = "sized"]
trait Sized: MetaSized {}
#[lang = "freeze"]
unsafe auto trait Freeze {}
#[lang = "unpin"]
auto trait Unpin {}
#[lang = "unsafe_unpin"]
unsafe auto trait UnsafeUnpin {}
#[lang = "copy"]
trait Copy {}
#[lang = "legacy_receiver"]
trait LegacyReceiver {}
impl<T: PointeeSized> LegacyReceiver for &T {}
impl<T: PointeeSized> LegacyReceiver for &mut T {}
#[lang = "unsize"]
trait Unsize<T: PointeeSized>: PointeeSized {}
#[lang = "coerce_unsized"]
trait CoerceUnsized<T> {}
impl<'a, T: PointeeSized + Unsize<U>, U: PointeeSized> CoerceUnsized<&'a U> for &'a T {}
#[lang = "dispatch_from_dyn"]
trait DispatchFromDyn<T> {}
impl<'a, T: PointeeSized + Unsize<U>, U: PointeeSized> DispatchFromDyn<&'a U> for &'a T {}
#[lang = "drop"]
trait Drop {
    fn drop(&mut self);
}
#[lang = "drop_in_place"]
#[allow(unconditional_recursion)]
unsafe fn drop_in_place<T: PointeeSized>(value: *mut T) {
    unsafe { drop_in_place(value) }
}

#[lang = "panic_in_cleanup"]
fn panic_in_cleanup() -> ! {
    unsafe { abort() }
}
#[lang = "panic_cannot_unwind"]
fn panic_cannot_unwind() -> ! {
    unsafe { abort() }
}

macro_rules! operators {
    ($($lang:literal $name:ident $method:ident $sign:tt,)*) => {$(
        #[lang = $lang]
        trait $name<Rhs = Self> {
            type Output;
            fn $method(self, rhs: Rhs) -> Self::Output;
        }
        operators!(@ $name $method $sign u8 u32 u64 u128 f32 f64);
    )*};
    (@ $name:ident $method:ident $sign:tt $($ty:ty)*) => {$(
        impl $name for $ty {
            type Output = $ty;
            fn $method(self, rhs: $ty) -> $ty {
                self $sign rhs
            }
        }
    )*};
}
operators!("add" Add add +, "sub" Sub sub -, "mul" Mul mul *,);

macro_rules! copy {
    ($($ty:ty)*) => { $(impl Copy for $ty {})* };
}
copy!(u8 u32 u64 u128 f32 f64);
impl<T: PointeeSized> Copy for &T {}
impl<T: PointeeSized> Copy for *mut T {}

unsafe extern "C" {
    fn abort() -> !;
    fn printf(format: *const u8, ...) -> i32;
}
unsafe extern "C-unwind" {
    fn may_throw(value: u32);
}

macro_rules! print {
    ($format:literal $(, $value:expr)*) => { unsafe { printf($format as *const [u8; _] as *const u8 $(, $value)*) } };
}

trait Area {
    fn area(&self) -> f64;
}

enum Shape {
    Square(f32),
    Rectangle { width: u8, height: f64 },
    Nothing,
}

impl Area for Shape {
    fn area(&self) -> f64 {
        match *self {
            Shape::Square(side) => (side * side) as f64,
            Shape::Rectangle { width, height } => width as f64 * height,
            Shape::Nothing => 0.0,
        }
    }
}

#[inline(never)]
#[unsafe(no_mangle)]
fn show(shape: &dyn Area) {
    print!(b"%d\n\0", shape.area() as i32);
}

#[inline(never)]
fn fibonacci(count: u32, pair: (u128, u128)) -> (u128, u128) {
    match count {
        0 => pair,
        _ => fibonacci(count - 1, (pair.1, pair.0 + pair.1)),
    }
}

struct Guard(u32);

impl Drop for Guard {
    fn drop(&mut self) {
        print!(b"dropped %u\n\0", self.0);
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn run(one: u32) {
    let _guard = Guard(one + 6);
    show(&Shape::Square(one as f32 + 2.0));
    show(&Shape::Rectangle { width: one as u8 + 199, height: 2.5 });
    show(&Shape::Nothing);
    let (first, second) = fibonacci(one + 149, (0, 1));
    print!(b"%u\n\0", (first * second) as u32);
    unsafe { may_throw(one) }
}

/// Rust's tables have the same form as those of C++, whose routine can therefore stand in for the library's.
#[cfg(panic = "unwind")]
#[lang = "eh_personality"]
unsafe extern "C" fn personality(state: u32, exception: *mut u8, context: *mut u8) -> u32 {
    unsafe extern "C" {
        fn __gxx_personality_v0(state: u32, exception: *mut u8, context: *mut u8) -> u32;
    }
    unsafe { __gxx_personality_v0(state, exception, context) }
}
