//! Integer and floating-point literals.

use crate::{Constant, FloatKind};

/// The integer `word`, wrapped to `bits` as LLVM wraps it.
pub(super) fn integer(word: &[u8], bits: u32) -> Option<Constant> {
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

/// The bits of the literal `word` in the format `kind`, if that holds it exactly.
pub(super) fn float(word: &[u8], kind: FloatKind) -> Option<u128> {
    let word = str::from_utf8(word).ok()?;
    let Some(hex) = word.strip_prefix("0x") else {
        let is_decimal =
            word.contains('.') && word.trim_start_matches(['-', '+']).starts_with(|c: char| c.is_ascii_digit());
        return from_double(word.parse::<f64>().ok().filter(|_| is_decimal)?.to_bits(), kind);
    };
    let digits = |digits: &str, len| u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() == len);
    match (hex.split_at_checked(1)?, kind) {
        (("H", rest), FloatKind::Half) | (("R", rest), FloatKind::BFloat) => {
            u16::from_str_radix(rest, 16).ok().map(u128::from)
        }
        (("K", rest), FloatKind::X86Fp80) => digits(rest, 20),
        // These two are written with their low word first.
        (("L", rest), FloatKind::Fp128) | (("M", rest), FloatKind::PpcFp128) => {
            digits(rest, 32).map(|bits| bits.rotate_left(64))
        }
        _ => from_double(u64::from_str_radix(hex, 16).ok()?, kind),
    }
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
