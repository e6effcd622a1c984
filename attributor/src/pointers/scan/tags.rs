//! Reads from `!tbaa` tags whether an access moves a pointer or a number.

use attributor_ir::{InstId, Node, SourceOffset};
use rustc_hash::FxHashMap;

use crate::pointers::template::Tag;
use crate::program::Definition;

/// Clang's names for the types that are not allowed to alias a pointer.
const NUMBERS: [&str; 9] = ["short", "int", "long", "long long", "float", "double", "long double", "bool", "_Bool"];
const POINTERS: [&str; 2] = ["any pointer", "vtable pointer"];
const MOST_ANCESTORS: usize = 8;

#[derive(Default)]
pub(super) struct Tags(FxHashMap<SourceOffset, Tag>);

impl Tags {
    pub fn of(&mut self, function: Definition<'_>, inst: InstId) -> Tag {
        let Some(tag) = function.module.inst_metadata(function.body, inst, "tbaa") else { return Tag::Anything };
        *self.0.entry(tag.offset()).or_insert_with(|| {
            // A tag's second operand is the type of the access, and a type's is its parent.
            let types = std::iter::successors(second_node(tag), |&ty| second_node(ty)).take(MOST_ANCESTORS);
            let mut names = types.filter_map(|ty| Some(ty.operands().next()?.as_str()?.into_owned()));
            let known = names.find_map(|name| match () {
                _ if NUMBERS.contains(&&*name) => Some(Tag::Number),
                _ => POINTERS.contains(&&*name).then_some(Tag::Pointer),
            });
            known.unwrap_or(Tag::Anything)
        })
    }
}

fn second_node(node: Node<'_>) -> Option<Node<'_>> {
    node.operands().nth(1)?.as_node()
}
