//! Changes many bodies at once.
//!
//! Each gets an [`Edit`] of its own, which shares the tables and numbers its new constants apart. Those then join the
//! tables in the order of the functions, so no id depends on threads.

use rayon::prelude::*;

use super::tables::Drafted;
use super::{Draft, Edit};
use crate::{GlobalId, IdVec, Value};

/// So few that no thread is left with several large ones at the end.
const BODIES_PER_TASK: usize = 4;

/// Working in parallel.
impl Edit<'_> {
    /// As [`Edit::change`] for each of `functions` that has a body, in the caller's rayon pool. The results keep their order.
    ///
    /// # Panics
    /// If `work` changes anything but its own body and the constants. It sees no other body.
    pub fn change_each<T: Send>(
        &mut self,
        functions: impl IntoIterator<Item = GlobalId>,
        work: impl Fn(&mut Draft, &mut Self) -> T + Sync,
    ) -> Vec<T> {
        let mut bodies: Vec<_> = functions.into_iter().filter_map(|function| self.drafts[function].take()).collect();
        // One body, such as an interpreter's, may take as long as all the others, so the largest starts first.
        let largest = (0..bodies.len()).max_by_key(|&index| bodies[index].links.len()).unwrap_or(0);
        bodies.rotate_left(largest);
        let change = |mut body: Box<Draft>| {
            let mut lent = self.lent();
            let result = work(&mut body, &mut lent);
            assert!(lent.stale.is_empty(), "{}", super::ONLY_CONSTANTS);
            body.settle();
            (body, lent.constants.into_drafted(), result)
        };
        let mut changed: Vec<_> = bodies.into_par_iter().with_max_len(BODIES_PER_TASK).map(change).collect();
        changed.rotate_right(largest);
        let take_back = |(mut body, drafted, result): (Box<Draft>, Drafted, T)| {
            if !drafted.is_empty() {
                body.rewrite_values(self.constants.adopt(drafted));
            }
            let function = body.function();
            self.drafts[function] = Some(body);
            result
        };
        changed.into_iter().map(take_back).collect()
    }

    fn lent(&self) -> Self {
        let (tables, headers, stale) = (self.tables.clone(), self.headers.clone(), Vec::new());
        Self { module: self.module, tables, constants: self.constants.lent(), headers, drafts: IdVec::default(), stale }
    }
}

impl Draft {
    /// Lets `rewrite` change each value, also those of removed instructions. It may meet one several times.
    fn rewrite_values(&mut self, mut rewrite: impl FnMut(&mut Value)) {
        self.links.ids().for_each(|inst| self.code.rewrite_operands(inst, &mut rewrite));
        self.code.cases.iter_mut().for_each(|case| rewrite(&mut case.value));
        let of_insts = self.links.values_mut().iter_mut().map(|link| &mut link.replacement);
        of_insts.chain(self.params.iter_mut().map(|param| &mut param.replacement)).flatten().for_each(rewrite);
    }
}
