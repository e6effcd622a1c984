//! A fault in an inlined function. Like `firmware.rs`, this needs no library, so any rustc can build it.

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
impl Copy for u32 {}
impl<T: PointeeSized> Copy for &T {}

unsafe extern "C" {
    safe fn input() -> u32;
    safe fn note(object: &Reading, other: u32);
    safe fn fault(code: u32);
}

enum Reading {
    Missing,
    Level(u32),
    Span { low: i16, high: i16 },
}

struct Sensor {
    name: &'static str,
    reading: Reading,
    pair: (u8, bool),
}

mod checks {
    #[inline(always)]
    pub fn require(level: u32) {
        super::fault(level); // fault
        super::fault(level);
    }
}

#[inline(never)]
#[unsafe(no_mangle)]
fn measure(sensor: Sensor, gain: u32) {
    let level = input();
    let span = Reading::Span { low: 3, high: 9 };
    note(&sensor.reading, gain);
    note(&span, level); // noted
    checks::require(level); // check
    note(&span, gain);
}

#[unsafe(no_mangle)]
extern "C" fn main() {
    let sensor = Sensor { name: "probe", reading: Reading::Level(input()), pair: (2, true) };
    measure(sensor, input()); // call
    input();
}
