//! Many short lists in one allocation.

use std::marker::PhantomData;
use std::ops::Index;

use attributor_ir::Id;

/// For each key, its items in the order in which they were given.
pub struct Groups<K, T> {
    starts: Vec<u32>,
    items: Vec<T>,
    key: PhantomData<fn(K)>,
}

impl<K: Id, T: Copy> Groups<K, T> {
    pub fn new(key_count: usize, entries: &[(K, T)]) -> Self {
        let mut starts = vec![0; key_count + 1];
        entries.iter().for_each(|(key, _)| starts[key.index()] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut items = entries.first().map_or(Vec::new(), |&(_, filler)| vec![filler; entries.len()]);
        for &(key, item) in entries.iter().rev() {
            starts[key.index()] -= 1;
            items[starts[key.index()] as usize] = item;
        }
        Groups { starts, items, key: PhantomData }
    }
}

impl<K: Id, T> Index<K> for Groups<K, T> {
    type Output = [T];

    fn index(&self, key: K) -> &[T] {
        &self.items[self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize]
    }
}
