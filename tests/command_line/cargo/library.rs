//! Each kind of public function. Those that can panic have `risky` in their name.
#![no_std]
#![allow(warnings)]

pub fn calm(x: u8) -> u8 { x }
pub fn merged(x: u8) -> u8 { x }
pub fn risky(bytes: &[u8]) -> u8 { bytes[0] }
pub fn risky_merged(bytes: &[u8]) -> u8 { bytes[0] }
#[inline]
pub fn risky_inline(bytes: &[u8]) -> u8 { bytes[1] }
#[inline(always)]
pub fn risky_for_other_callers(index: usize) -> u8 { [1, 2][index] }
pub fn calls_safely() -> u8 { risky_for_other_callers(1) + private(1) + merged(0) }
fn private(index: usize) -> u8 { [3, 4][index] }
#[doc(hidden)]
pub fn risky_hidden(bytes: &[u8]) -> u8 { bytes[2] }
#[unsafe(export_name = "risky_symbol")]
pub fn exported(bytes: &[u8]) -> u8 { bytes[3] }
pub fn r#match() {}
pub fn größe() {}
pub fn risky_in_a_dependency(bytes: &[u8]) -> u8 { helper::fifth(bytes) }
pub fn in_a_dependency_and_core(bytes: &[u8]) -> bool { helper::is_text(bytes) }

macro_rules! define { ($name:ident) => { pub fn $name(bytes: &[u8]) -> u8 { bytes[4] } } }
define!(risky_from_a_macro);

mod inner {
    pub fn risky_exported_elsewhere(bytes: &[u8]) -> u8 { bytes[5] }
    pub fn unreachable(bytes: &[u8]) -> u8 { bytes[6] }
    pub struct Ring(u8);
    impl Ring { pub fn len(&self) -> u8 { panic!() } }
}
pub use inner::risky_exported_elsewhere as renamed;

#[derive(Clone, PartialEq, Eq)]
pub struct Ring([u8; 2]);
pub type Alias = Ring;
impl Ring {
    pub fn len(&self) -> u8 { 2 }
    fn private(&self) { panic!() }
}
impl Alias { pub fn by_alias(&self) {} }
impl From<&Ring> for u8 { fn from(ring: &Ring) -> u8 { ring.0[0] } }

pub trait Source {
    fn risky_required(&self) -> u8;
    fn provided(&self) {}
}
impl Source for [u8] { fn risky_required(&self) -> u8 { self[7] } }

pub async fn later(bytes: &[u8]) -> u8 { bytes[8] }
pub fn closure() -> impl Fn(&[u8]) -> u8 { |bytes| bytes[9] }
struct Risky(usize);
impl Iterator for Risky {
    type Item = u8;
    fn next(&mut self) -> Option<u8> { Some([5, 6][self.0]) }
}
pub fn opaque(start: usize) -> impl Iterator<Item = u8> { Risky(start) }

pub fn first<T: Copy>(items: &[T]) -> T { items[0] }
pub fn by_argument(_: impl Copy) {}
pub struct Buffer<const N: usize>(pub [u8; N]);
impl<const N: usize> Buffer<N> { pub fn at(&self, index: u8) -> u8 { self.0[usize::from(index)] } }

mod unnamed {
    pub struct Aliased;
    impl Aliased { pub fn risky(&self) { panic!() } pub(crate) fn private(&self) { panic!() } }
    pub struct Returned;
    impl Returned { pub fn risky(&self) { panic!() } }
    pub struct Field;
    impl Field { pub fn risky(&self) { panic!() } }
    pub struct Static;
    impl Static { pub fn risky(&self) { panic!() } }
    pub struct Owned;
    impl Owned { pub fn private(&self) { panic!() } }
    impl Drop for Owned { fn drop(&mut self) { panic!() } }
    pub trait Sealed { fn risky(&self); }
    impl Sealed for u8 { fn risky(&self) { panic!() } }
}
pub type Handle = unnamed::Aliased;
pub fn open() -> unnamed::Returned { unnamed::Returned }
pub struct Outer { pub field: unnamed::Field, owned: unnamed::Owned }
pub static STATIC: unnamed::Static = unnamed::Static;
pub trait Open: unnamed::Sealed {}
pub trait Object {}
impl dyn Object { pub fn risky(&self) { panic!() } }

#[cfg(not(debug_assertions))]
pub fn risky_in_release() { panic!() }
#[cfg_attr(doc, cfg(any()))]
pub fn risky_without_docs() { panic!() }

pub fn future() -> impl Future<Output = u8> { risky_future() }
async fn risky_future() -> u8 { panic!() }
pub fn mapped() -> impl Iterator<Item = u8> { make().map(risky_step) }
fn make() -> impl Iterator<Item = usize> { (0..9).map(|index| [1, 2][index]) }
fn risky_step(index: usize) -> u8 { [7, 8][index] }
pub fn pointer() -> fn(usize) -> u8 { risky_pointer }
fn risky_pointer(index: usize) -> u8 { [8, 9][index] }
pub const CONSTANT: fn(usize) -> u8 = risky_constant;
fn risky_constant(index: usize) -> u8 { [9, 1][index] }
pub const OBJECT: &dyn Fn(usize) -> u8 = &risky_object;
fn risky_object(index: usize) -> u8 { [9, 2][index] }
pub const CLOSURE: fn(usize) -> u8 = |index| [9, 3][index];
#[inline]
pub fn nests() -> u8 { fn nested(index: usize) -> u8 { [9, 4][index] } nested(1) + private(0) }
async fn never_handed_out() { panic!() }

pub use helper::{fifth, *};
pub struct Pair<T>(T);
impl Pair<u8> { fn twin(&self) {} }
#[cfg(doc)]
impl Pair<u16> { pub fn twin(&self) {} }

#[cfg(doc)]
pub fn only_documented() {}
#[cfg(not(doc))]
pub fn undocumented() { panic!() }
