use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::atomic::{AtomicU64, Ordering};

thread_local!(static NAME: String = String::from("größe"));
static CALLS: AtomicU64 = AtomicU64::new(0);

pub fn describe(
    items: &[&dyn Debug],
    weights: &BTreeMap<u8, f32>,
    scale: u128,
) -> Result<String, Box<dyn std::any::Any + Send>> {
    let total: f32 = weights.values().sum();
    let calls = u128::from(CALLS.fetch_add(1, Ordering::Relaxed));
    let text = NAME.with(|name| format!("{name} {:?} {}", items[total as usize], scale / calls));
    std::panic::catch_unwind(|| text.repeat(calls as usize))
}
