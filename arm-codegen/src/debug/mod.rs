//! DWARF. The passes only carry a [`Tag`](crate::mir::Tag) along, and all else is found afterwards from what they made.
//!
//! | File | When | Finds |
//! | --- | --- | --- |
//! | [`source`] | Once a function's graph is final | The line and the scope of each IR instruction. |
//! | [`variables`], [`terms`], [`expression`] | | Which SSA values each variable is made of at each IR instruction. |
//! | [`holders`] | | Which registers and spill slots are certain to hold an SSA value at each machine instruction. |
//! | [`moments`] | | From these three, the line, the scope and the variables of each machine instruction. |
//! | [`frames`] | After outlining | Where the caller's registers are at each machine instruction. |
//! | [`ranges`] | After layout | All of that by address. |
//! | [`unit`], [`entries`], [`fields`], [`globals`], [`sections`] | At the end | The entries of each compile unit, and their bytes. |
//!
//! An instruction shows the variables as they are at the IR instruction that it came from, wherever it has moved to.
//! So what a debugger prints always belongs to the line that it shows. Malformed metadata reads as absent.

mod entries;
mod expression;
mod fields;
mod frames;
mod globals;
mod holders;
mod moments;
mod ranges;
mod sections;
mod source;
mod terms;
mod unit;
mod variables;

use attributor_ir::{Module, Node};

pub use self::frames::{FrameRules, frame_rules};
pub use self::moments::{Description, describe};
pub use self::ranges::{Described, Extent, Pending};
pub use self::sections::{Section, Target, write};

/// Chains of scopes and of types end here, so that a cycle cannot hang us.
const LONGEST_CHAIN: usize = 512;

/// Whether `module` asks for debug information.
pub fn is_wanted(module: &Module) -> bool {
    units(module).next().is_some()
}

fn units(module: &Module) -> impl Iterator<Item = Node<'_>> {
    module.named_metadata("llvm.dbg.cu").filter(|&unit| text(unit, "emissionKind") != "NoDebug")
}

fn child<'m>(node: Node<'m>, field: &str) -> Option<Node<'m>> {
    node.field(field)?.as_node()
}

/// The nodes of the list in `field`.
fn children<'m>(node: Node<'m>, field: &str) -> impl Iterator<Item = Node<'m>> + use<'m> {
    child(node, field).into_iter().flat_map(Node::operands).filter_map(|each| each.as_node())
}

fn number(node: Node<'_>, field: &str) -> Option<u64> {
    node.field(field)?.as_int()
}

fn text<'m>(node: Node<'m>, field: &str) -> &'m str {
    node.fields().find(|each| each.name == field).map_or("", |each| each.text)
}

/// The type of `node`, and then those that it is only another name for.
fn types_of<'m>(node: Node<'m>, field: &str) -> impl Iterator<Item = Node<'m>> + use<'m> {
    std::iter::successors(child(node, field), |&ty| child(ty, "baseType")).take(LONGEST_CHAIN)
}

/// The size of a variable.
fn bits_of(variable: Node<'_>) -> Option<u64> {
    types_of(variable, "type").find_map(|ty| number(ty, "size").or((ty.kind() != "DIDerivedType").then_some(0)))
}

/// What `node` is declared in. A block stands for its function.
fn scope_of(node: Node<'_>) -> Option<Node<'_>> {
    let scopes = std::iter::successors(child(node, "scope"), |&scope| child(scope, "scope")).take(LONGEST_CHAIN);
    scopes.into_iter().find(|scope| !scope.kind().starts_with("DILexicalBlock"))
}
