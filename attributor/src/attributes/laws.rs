//! The built-in states that can be made by hand obey the lattice laws. `tests/properties` checks the others.

use attributor_ir::{Align, CaptureParts, Captures, MemoryEffects, MemoryLocation, ModRef};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{Bytes, Demand, Interval, Storage};
use crate::engine::check_laws;

fn parts() -> impl Strategy<Value = CaptureParts> {
    (select(&[0u8, 1, 3][..]), select(&[0u8, 4, 12][..]))
        .prop_map(|(address, provenance)| CaptureParts::from_bits_retain(address | provenance))
}

fn effects() -> impl Strategy<Value = MemoryEffects> {
    use MemoryLocation::*;
    any::<[u8; 4]>().prop_map(|accesses| {
        let each = [Argument, Inaccessible, Errno, Other].into_iter().zip(accesses);
        each.fold(MemoryEffects::NONE, |all, (location, access)| all.with(location, ModRef::from_bits_truncate(access)))
    })
}

/// Its parts cover `bool`, `Align` and `Bytes`.
fn demand() -> impl Strategy<Value = Demand> {
    (any::<bool>(), any::<bool>(), 0..5u32, 0..9u64).prop_map(|(noundef, nonnull, shift, bytes)| Demand {
        noundef,
        nonnull,
        align: Align::from_bytes(1u64 << shift).unwrap(),
        dereferenceable: Bytes(bytes),
    })
}

fn three<S: Strategy>(each: S) -> impl Strategy<Value = [S::Value; 3]> {
    prop::array::uniform3(each)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn plain_states(
        captures in three((parts(), parts()).prop_map(|(ret, other)| Captures { ret, other })),
        effects in three(effects()),
        demands in three(demand()),
        intervals in three((-5..5i64, -5..5i64).prop_map(|(min, max)| Interval::new(min, max))),
    ) {
        check_laws(&captures)?;
        check_laws(&effects)?;
        check_laws(&demands)?;
        check_laws(&intervals)?;
        check_laws(&[Storage::Null, Storage::Pinned, Storage::Anywhere])?;
    }
}
