//! All that is decided about a module before any code is selected, and that its functions then share.
//!
//! | File | Decides |
//! | --- | --- |
//! | [`requests`] | Whether all that the module asks for can be given. |
//! | [`interface`] | What callers may assume of each function, and which get a convention of their own. |
//! | [`indirect`] | Whose masks an indirect call may use. |
//! | [`convention`] | How parameters are passed otherwise. |
//! | [`sections`], [`clusters`] | Where each function and variable will lie. |
//! | [`shapes`] | How each type is held in registers. |
//! | [`names`] | What each symbol is called. |

mod clusters;
mod convention;
mod indirect;
mod interface;
pub mod names;
mod requests;
pub mod sections;
mod shapes;

use attributor::Facts;
use attributor_ir::{Align, GlobalId, IdVec, Module};

use self::indirect::IndirectCalls;
pub use self::interface::{Interface, goal_of};
use self::requests::Requests;
use self::sections::Sections;
use self::shapes::Shapes;
use crate::mir::Runtime;
use crate::target::Target;
use crate::{Error, Options};

/// Offsets in a frame are 32-bit signed numbers.
const LARGEST_LOCAL: u64 = 1 << 30;

pub struct Plan<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub target: Target,
    pub requests: Requests,
    pub interfaces: IdVec<GlobalId, Interface>,
    pub indirect_calls: IndirectCalls,
    pub sections: Sections,
    pub shapes: Shapes,
    /// The run-time helpers that the program defines itself.
    pub own_helpers: Vec<Runtime>,
    pub writes_dwarf: bool,
}

impl<'a> Plan<'a> {
    /// Without `facts`, those that code generation uses are inferred here.
    pub fn new(module: &'a Module, options: &'a Options, facts: Option<&Facts>) -> Result<Self, Error> {
        let target = Target::of(module, options)?;
        let requests = Requests::check(module, options)?;
        let (sections, (interfaces, indirect_calls)) = rayon::join(
            || Sections::plan(module, &target, options),
            || interface::of_all(module, &target, options, facts),
        );
        let own_helpers = Runtime::all().filter(|helper| helper.definition_in(module).is_some()).collect();
        Ok(Plan {
            module,
            options,
            target,
            requests,
            interfaces,
            indirect_calls,
            sections,
            shapes: Shapes::new(module),
            own_helpers,
            writes_dwarf: false,
        })
    }
}

/// The bytes of `align`, as far as a frame could honour them.
pub fn bytes_of(align: Align) -> u32 {
    align.bytes().min(LARGEST_LOCAL) as u32
}
