//! A board support crate that needs no `core`, so that any rustc can build it for a Cortex-M.
#![feature(auto_traits, lang_items, no_core)]
#![allow(warnings)]
#![no_core]
#![no_std]

#[lang = "pointee_sized"]
pub trait PointeeSized {}
#[lang = "meta_sized"]
pub trait MetaSized: PointeeSized {}
#[lang = "sized"]
pub trait Sized: MetaSized {}
#[lang = "freeze"]
unsafe auto trait Freeze {}
#[lang = "unpin"]
auto trait Unpin {}
#[lang = "unsafe_unpin"]
unsafe auto trait UnsafeUnpin {}
#[lang = "copy"]
pub trait Copy {}
impl Copy for u32 {}
#[lang = "sync"]
unsafe auto trait Sync {}
#[lang = "drop_in_place"]
unsafe fn drop_in_place<T: PointeeSized>(_: *mut T) {}

unsafe extern "C" {
    fn main();
    safe fn finish(status: u32) -> !;
}

#[inline(never)]
pub fn exit(status: u32) -> ! { finish(status) }

unsafe extern "C" fn on_fault() { exit(1) }

#[unsafe(link_section = ".vectors")]
#[used]
static VECTORS: [unsafe extern "C" fn(); 3] = [main, on_fault, on_fault];
