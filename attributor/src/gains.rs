//! The facts that a module does not state yet, as attributes that LLVM accepts.

use attributor_ir::{AttrEdits, AttrPosition, AttrSet, GlobalId};
use rayon::prelude::*;

use crate::{Fact, Facts, Kind, Manifest, PositionKind};

/// An attribute that is new at its position, or stronger than the written one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gain {
    /// Where on the function it goes.
    pub position: AttrPosition,
    /// The kind that found it.
    pub kind: Kind,
    /// The attribute.
    pub fact: Fact,
}

impl Facts<'_> {
    /// What the built-in kinds add to the attributes of `function`, as far as the module's dialect can say it.
    ///
    /// The function's own attributes come first, then the result's, then each parameter's.
    ///
    /// ```
    /// use attributor::{Config, Kind, infer};
    ///
    /// let module = attributor_ir::Module::parse("define i8 @seven() { ret i8 7 }")?;
    /// let gains = infer(&module, &Config::default().only([Kind::Range])).gains(module.global_named("seven").unwrap());
    /// assert_eq!(gains[0].fact.to_string(), "range(i8 7, 8)");
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn gains(&self, function: GlobalId) -> Vec<Gain> {
        let gain = |Addition { position, inference, manifest }| match manifest {
            Manifest::Fact(fact) => Some(Gain { position, kind: *Kind::ALL.get(inference)?, fact }),
            Manifest::String(_) => None,
        };
        self.additions(function).into_iter().filter_map(gain).collect()
    }

    /// Every function's gains, and what your own inferences manifest, for [`Module::write`](attributor_ir::Module::write).
    pub fn edits(&self) -> AttrEdits {
        /// All functions' lists at once would add noticeably to the peak of memory.
        const BATCH: usize = 256;
        let functions: Vec<_> = self.ir.definitions().map(|definition| definition.id()).collect();
        let list = |batch: &[GlobalId]| batch.par_iter().map(|&each| (each, self.additions(each))).collect::<Vec<_>>();
        let mut edits = AttrEdits::new();
        // Each batch is listed while the one before it is added.
        let overlap = |listed, batch| rayon::join(|| self.add_all(&mut edits, listed), || list(batch)).1;
        let last = functions.chunks(BATCH).fold(Vec::new(), overlap);
        self.add_all(&mut edits, last);
        edits
    }

    fn additions(&self, function: GlobalId) -> Vec<Addition> {
        let mut additions = Vec::new();
        // A body that may be replaced has only what its written attributes imply, and may gain that.
        if self.ir.reads_source() || self.ir.definition(function).is_none_or(|body| body.is_opaque()) {
            return additions;
        }
        for subject in self.subjects(function) {
            let (position, fits, written) = (subject.position, subject.fits(), subject.written());
            for &inference in &self.plan.writers[PositionKind::from(position) as usize] {
                let writer = &*self.plan.inferences[inference].inference;
                if fits(writer)
                    && let Some(manifest) = writer.manifest(subject)
                    && !matches!(manifest, Manifest::Fact(fact) if fact.is_stated_by(written))
                {
                    additions.push(Addition { position, inference, manifest });
                }
            }
        }
        additions
    }

    fn add_all(&self, edits: &mut AttrEdits, listed: Vec<(GlobalId, Vec<Addition>)>) {
        for (function, additions) in listed {
            for same_position in additions.chunk_by(|first, second| first.position == second.position) {
                let attrs = edits.at(function, same_position[0].position);
                same_position.iter().for_each(|addition| self.add(addition, attrs));
            }
        }
    }

    fn add(&self, addition: &Addition, attrs: &mut AttrSet) {
        match &addition.manifest {
            Manifest::Fact(fact) => fact.add_to(attrs),
            Manifest::String(value) => {
                let name = self.plan.inferences[addition.inference].inference.name();
                attrs.set_string(format!("attributor-{name}").into(), value.as_str().into());
            }
        }
    }
}

/// Something to write.
struct Addition {
    position: AttrPosition,
    /// Whose it is, as an index into the plan. For a built-in one, that is also the index of its kind.
    inference: usize,
    manifest: Manifest,
}
