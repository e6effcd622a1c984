//! Integer and floating-point literals.

use rustc_apfloat::{Float, Round, Status, ieee, ppc};

use crate::{Constant, FloatKind};

/// The integer `word`, wrapped to `bits` as LLVM wraps it.
pub(crate) fn integer(word: &[u8], bits: u32) -> Option<Constant> {
    let (radix, digits) = match word {
        [b'u' | b's', b'0', b'x', digits @ ..] => (16, digits),
        [b'-', digits @ ..] | digits => (10, digits),
    };
    if digits.is_empty() {
        return None;
    }
    let mut words = vec![0u64; bits.div_ceil(64).max(2) as usize];
    // Only the words that the digits so far can have reached are multiplied, so that short literals stay cheap.
    for (count, &digit) in digits.iter().enumerate() {
        let mut carry = u128::from((digit as char).to_digit(radix)?);
        for word in words.iter_mut().take(count / 16 + 1) {
            carry += u128::from(*word) * u128::from(radix);
            *word = carry as u64;
            carry >>= 64;
        }
    }
    match word[0] {
        b'-' => negate(&mut words),
        b's' => extend_top_bit(&mut words),
        _ => {}
    }
    for (index, word) in words.iter_mut().enumerate() {
        *word &= u64::MAX.unbounded_shr(64u32.saturating_sub(bits.saturating_sub(64 * index as u32)));
    }
    Some(match *words {
        [low, high] => Constant::Int(u128::from(high) << 64 | u128::from(low)),
        _ => Constant::WideInt(words.into()),
    })
}

fn negate(words: &mut [u64]) {
    let mut carry = true;
    for word in words {
        (*word, carry) = (!*word).overflowing_add(carry.into());
    }
}

/// A signed hexadecimal literal is as wide as its highest set bit, which is therefore its sign.
fn extend_top_bit(words: &mut [u64]) {
    if let Some(top) = words.iter().rposition(|&word| word != 0) {
        words[top] |= u64::MAX << words[top].ilog2();
        words[top + 1..].fill(u64::MAX);
    }
}

/// The bits of the literal `word` in the format `kind`. A decimal is rounded, but must neither overflow nor vanish.
pub(crate) fn float(word: &[u8], kind: FloatKind) -> Option<u128> {
    let word = str::from_utf8(word).ok()?;
    if let Some(digits) = word.strip_prefix("f0x") {
        return hexadecimal(digits, kind.bits());
    } else if let Some(digits) = word.strip_prefix("0x").filter(|digits| !digits.contains('.')) {
        return old_hexadecimal(digits, kind);
    }
    match kind {
        FloatKind::Double if is_decimal(word) => Some(word.parse::<f64>().ok()?.to_bits().into()),
        FloatKind::Half => spelled_out::<ieee::Half>(word),
        FloatKind::BFloat => spelled_out::<ieee::BFloat>(word),
        FloatKind::Single => spelled_out::<ieee::Single>(word),
        FloatKind::Double => spelled_out::<ieee::Double>(word),
        FloatKind::X86Fp80 => spelled_out::<ieee::X87DoubleExtended>(word),
        FloatKind::Fp128 => spelled_out::<ieee::Quad>(word),
        FloatKind::PpcFp128 => spelled_out::<ppc::DoubleDouble>(word),
    }
}

/// Just the digits that `bits` bits take.
fn hexadecimal(digits: &str, bits: u32) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() == bits as usize / 4 && !digits.starts_with('+'))
}

/// What follows `0x` up to LLVM 22: a letter for the format and its bits, or the bits of a double.
fn old_hexadecimal(digits: &str, kind: FloatKind) -> Option<u128> {
    match (digits.split_at_checked(1)?, kind) {
        (("H", rest), FloatKind::Half) | (("R", rest), FloatKind::BFloat) => {
            u16::from_str_radix(rest, 16).ok().map(u128::from)
        }
        (("K", rest), FloatKind::X86Fp80) => hexadecimal(rest, 80),
        // These two are written with their low word first.
        (("L", rest), FloatKind::Fp128) | (("M", rest), FloatKind::PpcFp128) => {
            hexadecimal(rest, 128).map(|bits| bits.rotate_left(64))
        }
        _ => from_double(u64::from_str_radix(digits, 16).ok()?, kind),
    }
}

fn is_decimal(word: &str) -> bool {
    has_point(word) && !word.contains('x')
}

fn has_point(word: &str) -> bool {
    word.contains('.') && word.trim_start_matches(['-', '+']).starts_with(|first: char| first.is_ascii_digit())
}

/// A number with a point, in decimal or as C writes it in hexadecimal, or a signed infinity or NaN.
fn spelled_out<F: Float>(word: &str) -> Option<u128> {
    /// More digits than the exact value of any `fp128` has. Rounding takes time quadratic in their number.
    const LONGEST: usize = 17_000;
    if has_point(word) {
        let rounded = F::from_str_r(Some(word).filter(|word| word.len() <= LONGEST)?, Round::NearestTiesToEven).ok()?;
        let is_lost =
            rounded.status.contains(Status::OVERFLOW) || rounded.status != Status::OK && rounded.value.is_zero();
        return (!is_lost).then(|| rounded.value.to_bits());
    }
    let payload = |text: &str| u128::from_str_radix(text.strip_prefix("(0x")?.strip_suffix(')')?, 16).ok();
    let magnitude = match word.strip_prefix(['+', '-'])? {
        "inf" => F::INFINITY,
        "qnan" => F::qnan(None),
        name if let Some(rest) = name.strip_prefix("snan") => F::snan(Some(payload(rest)?)),
        name => F::qnan(Some(payload(name.strip_prefix("nan")?)?)),
    };
    Some(if word.starts_with('-') { -magnitude } else { magnitude }.to_bits())
}

/// Literals of the narrower formats are written as doubles.
fn from_double(double: u64, kind: FloatKind) -> Option<u128> {
    let (exponent_bits, fraction_bits) = match kind {
        FloatKind::Double => return Some(double.into()),
        FloatKind::Single => (8, 23),
        FloatKind::BFloat => (8, 7),
        FloatKind::Half => (5, 10),
        FloatKind::X86Fp80 | FloatKind::Fp128 | FloatKind::PpcFp128 => return None,
    };
    let (sign, exponent, fraction) = (double >> 63, (double >> 52 & 0x7ff) as i32, double & ((1 << 52) - 1));
    let infinite = (1 << exponent_bits) - 1;
    let rebiased = exponent - 1023 + infinite / 2;
    let dropped = 52 - fraction_bits;
    let (exponent, fraction, dropped) = match exponent {
        0 if fraction == 0 => (0, 0, 0),
        0x7ff => (infinite, fraction, dropped),
        _ if rebiased >= infinite => return None,
        _ if rebiased > 0 => (rebiased, fraction, dropped),
        _ => (0, fraction | 1 << 52, dropped + (1 - rebiased) as u32),
    };
    let is_exact = fraction.trailing_zeros() >= dropped;
    is_exact.then(|| ((sign << exponent_bits | exponent as u64) << fraction_bits | fraction >> dropped).into())
}
