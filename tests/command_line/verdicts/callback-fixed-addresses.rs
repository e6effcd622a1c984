// Tables and code that are not the program's, beside some that are.
// build: -Copt-level=s -Cpanic=abort --crate-type=lib
// check: --deny block --whole-program
#![no_std]
#[repr(C)] pub struct Api { run: fn(u32) -> u32 }
fn calm(x: u32) -> u32 { !x }
static OWN: Api = Api { run: calm };
struct Bank { api: *const Api, id: u32 }
unsafe impl Sync for Bank {}
static BANKS: [Bank; 2] = [Bank { api: &OWN, id: 1 }, Bank { api: 0x1fff_0000 as *const Api, id: 2 }];
#[unsafe(no_mangle)] pub fn bad_in_a_static(x: u32) -> u32 { let bank = &BANKS[x as usize & 1]; unsafe { ((*bank.api).run)(bank.id) } }
#[inline(never)] fn run(api: *const Api, x: u32) -> u32 { unsafe { ((*api).run)(x) } }
#[unsafe(no_mangle)] pub fn bad_at_4096(x: u32) -> u32 { run(&OWN, x) ^ run(0x1000 as *const Api, x) }
static mut CODE: [u8; 64] = [0; 64];
#[inline(never)] fn call(function: fn(u32) -> u32, x: u32) -> u32 { function(x) ^ 1 }
#[unsafe(no_mangle)] pub fn bad_code_in_ram(x: u32) -> u32 { call(calm, x) ^ call(unsafe { core::mem::transmute(&raw const CODE) }, x) }
