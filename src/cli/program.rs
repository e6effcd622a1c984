//! A program, with what its build knows about where it is entered.

use anyhow::{Result, bail};
use attributor_ir::Module;
use serde::Serialize;

pub struct Program {
    pub module: &'static Module,
    /// The roots to take if the user names none.
    pub roots: Vec<String>,
    /// What else would be among those, if the module had it.
    pub unjudged: Vec<Unjudged>,
    /// Why the roots could not be found.
    pub failure: Option<String>,
}

/// A public function that no verdict covers for every caller.
#[derive(Serialize)]
pub struct Unjudged {
    pub name: String,
    pub file: String,
    pub line: u64,
    #[serde(flatten)]
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub enum Reason {
    /// Only its instances have code, and these many are roots.
    Generic {
        instances: usize,
    },
    NotCompiled,
    /// Rustdoc, which lists the public functions, does not see it.
    Undocumented,
}

impl From<&'static Module> for Program {
    fn from(module: &'static Module) -> Self {
        Self { module, roots: Vec::new(), unjudged: Vec::new(), failure: None }
    }
}

impl Program {
    /// The roots that the user has `named`, or else the program's own with what they leave out.
    pub fn roots_or<'a>(&'a self, named: &'a [String]) -> Result<(&'a [String], &'a [Unjudged])> {
        match &self.failure {
            _ if !named.is_empty() => Ok((named, &[])),
            Some(failure) => bail!("{failure}"),
            None => Ok((&self.roots, &self.unjudged)),
        }
    }
}
