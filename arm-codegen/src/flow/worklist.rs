//! What a fixpoint still has to visit.

use std::collections::BTreeSet;

/// Hands out its items in whole sweeps, each in order. Going back at once for each loop would cost the square of their
/// nesting.
pub struct Worklist<T> {
    pending: BTreeSet<T>,
    last: Option<T>,
}

impl<T: Copy + Ord> Worklist<T> {
    pub fn of(items: impl IntoIterator<Item = T>) -> Self {
        Self { pending: items.into_iter().collect(), last: None }
    }

    pub fn insert(&mut self, item: T) {
        self.pending.insert(item);
    }

    pub fn pop(&mut self) -> Option<T> {
        let later = self.last.and_then(|last| self.pending.range(last..).next());
        self.last = later.or(self.pending.first()).copied();
        self.pending.take(&self.last?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_item_waits_for_the_next_sweep() {
        let mut pending = Worklist::of([2, 4]);
        assert_eq!(pending.pop(), Some(2));
        [1, 3].into_iter().for_each(|item| pending.insert(item));
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| pending.pop())), [3, 4, 1]);
    }
}
