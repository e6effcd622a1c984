//! Typed indices, and the flat tables that they address.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

/// A 32-bit index into one kind of table.
pub trait Id: Copy {
    /// The id of the entry at `index`.
    fn new(index: usize) -> Self;
    /// The entry's position in its table.
    fn index(self) -> usize;
}

/// Declares a newtype that implements [`Id`].
#[doc(hidden)]
#[macro_export]
macro_rules! define_id {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident;) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        impl $crate::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                debug_assert!(u32::try_from(index).is_ok());
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

/// Consecutive ids.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdRange<I>(Range<u32>, PhantomData<I>);

impl<I: Id> IdRange<I> {
    /// The ids of the entries at `indices`.
    #[inline]
    pub fn new(indices: Range<usize>) -> Self {
        Self(indices.start as u32..indices.end as u32, PhantomData)
    }

    /// Whether `id` is one of these.
    #[inline]
    pub fn contains(&self, id: I) -> bool {
        self.0.contains(&(id.index() as u32))
    }
}

impl<I: Id> Iterator for IdRange<I> {
    type Item = I;

    #[inline]
    fn next(&mut self) -> Option<I> {
        self.0.next().map(|index| I::new(index as usize))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<I: Id> DoubleEndedIterator for IdRange<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I> {
        self.0.next_back().map(|index| I::new(index as usize))
    }
}

impl<I: Id> ExactSizeIterator for IdRange<I> {}

/// A table with one `T` for each `I`.
///
/// ```
/// use attributor_ir::{BlockId, IdVec};
///
/// let mut is_seen = IdVec::<BlockId, bool>::filled(false, 2);
/// is_seen[BlockId::ENTRY] = true;
/// assert_eq!(is_seen.values(), [true, false]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdVec<I, T>(Vec<T>, PhantomData<fn(I)>);

impl<I: Id, T> IdVec<I, T> {
    /// A table of `len` copies of `value`.
    pub fn filled(value: T, len: usize) -> Self
    where
        T: Clone,
    {
        vec![value; len].into()
    }

    /// Appends an entry and returns its id.
    ///
    /// ```
    /// use attributor_ir::{BlockId, Id, IdVec};
    ///
    /// let mut costs = IdVec::<BlockId, u32>::default();
    /// let (expected, block) = (costs.next_id(), costs.push(3));
    /// assert!(block == expected && block.index() == 0 && costs.ids().contains(block));
    /// costs.values_mut().fill(5);
    /// assert!(costs.iter().eq([(block, &5)]));
    /// assert_eq!(costs.clone().into_values(), [5]);
    /// costs.clear();
    /// assert!(costs.is_empty());
    /// ```
    #[inline]
    pub fn push(&mut self, value: T) -> I {
        self.0.push(value);
        I::new(self.0.len() - 1)
    }

    /// The id that the next `push` returns.
    #[inline]
    pub fn next_id(&self) -> I {
        I::new(self.0.len())
    }

    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Every id, in order.
    #[inline]
    pub fn ids(&self) -> IdRange<I> {
        IdRange::new(0..self.0.len())
    }

    /// Every entry with its id, in order.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + ExactSizeIterator {
        self.ids().zip(&self.0)
    }

    /// The entries without their ids.
    #[inline]
    pub fn values(&self) -> &[T] {
        &self.0
    }

    /// The entries without their ids, to change in place.
    #[inline]
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.0
    }

    /// Removes every entry, keeping the memory.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Gives up the entries.
    pub fn into_values(self) -> Vec<T> {
        self.0
    }
}

impl<I, T> Default for IdVec<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> From<Vec<T>> for IdVec<I, T> {
    fn from(values: Vec<T>) -> Self {
        Self(values, PhantomData)
    }
}

impl<I, T> FromIterator<T> for IdVec<I, T> {
    fn from_iter<Values: IntoIterator<Item = T>>(values: Values) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<I: Id, T> Index<I> for IdVec<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for IdVec<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}

/// A run of `T`s in one of a body's pools. Index the [`Body`](crate::Body) with it to get the slice.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct List<T> {
    start: u32,
    end: u32,
    pool: PhantomData<fn() -> T>,
}

impl<T> List<T> {
    #[inline]
    pub(crate) fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32, pool: PhantomData }
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The number of items.
    #[inline]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    /// Whether there are no items.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<T> {}
