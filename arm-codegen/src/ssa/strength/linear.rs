//! Linear functions of a loop's counter, in wrapping arithmetic.

use smallvec::SmallVec;

use crate::mir::Reg;

pub const MOST_TERMS: usize = 4;

/// `scale * counter + constant`, plus multiples of values from outside the loop, in the order of their registers.
#[derive(Clone, Default, PartialEq)]
pub struct Linear {
    pub scale: u32,
    pub terms: SmallVec<[(Reg, u32); MOST_TERMS]>,
    pub constant: u32,
}

impl Linear {
    /// Adds `factor` times `other`.
    pub fn plus(mut self, other: &Linear, factor: u32) -> Linear {
        self.scale = self.scale.wrapping_add(other.scale.wrapping_mul(factor));
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(reg, times) in &other.terms {
            match self.terms.binary_search_by_key(&reg, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(times.wrapping_mul(factor)),
                Err(at) => self.terms.insert(at, (reg, times.wrapping_mul(factor))),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }

    pub fn times(&self, factor: u32) -> Linear {
        Linear::default().plus(self, factor)
    }
}
