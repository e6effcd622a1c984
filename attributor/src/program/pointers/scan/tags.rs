//! Reads from `!tbaa` tags whether an access moves a pointer or a number, and the structure that it is a member of.

use attributor_ir::{InstId, Node, SourceOffset};
use rustc_hash::FxHashMap;

use crate::program::Definition;
use crate::program::pointers::declared::{Member, Members};
use crate::program::pointers::template::Tag;

/// Clang's names for the types that are not allowed to alias a pointer.
const NUMBERS: [&str; 9] = ["short", "int", "long", "long long", "float", "double", "long double", "bool", "_Bool"];
const POINTERS: [&str; 2] = ["any pointer", "vtable pointer"];
const MOST_ANCESTORS: usize = 8;
const MOST_MEMBERS: usize = 1024;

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

/// The structure that `inst` accesses a member of, and the member's offset.
pub(super) fn path_of(function: Definition<'_>, inst: InstId) -> Option<(Node<'_>, u64)> {
    let mut tag = function.module.inst_metadata(function.body, inst, "tbaa")?.operands();
    let (structure, accessed) = (tag.next()?.as_node()?, tag.next()?.as_node()?);
    Some((structure, tag.next()?.as_int()?)).filter(|_| structure.offset() != accessed.offset())
}

/// The structure that starts `offset` bytes before what `inst` accesses, if its tag says so and that has pointers.
pub(super) fn structure_around(function: Definition<'_>, inst: InstId, offset: i64) -> Option<Members> {
    let (structure, _) = path_of(function, inst).filter(|&(_, own)| own as i64 == offset)?;
    let mut list = Vec::new();
    add_members(structure, 0, &mut list, 2 * MOST_ANCESTORS)?.then(|| Members { name: structure.offset(), list })
}

/// Adds the pointers in `ty` and the parts between them, and says whether there are any. A scalar looks like a structure
/// of its parent, and an array or a union like a `char`.
fn add_members(ty: Node<'_>, start: u64, list: &mut Vec<(u64, Member)>, depth: usize) -> Option<bool> {
    let mut operands = ty.operands();
    if POINTERS.contains(&&*operands.next()?.as_str()?) {
        list.push((start, Member::Pointer));
        return Some(true);
    }
    let (first, mut has_pointers) = (list.len(), false);
    while let (Some(field), Some(offset)) = (operands.next(), operands.next()) {
        (list.len() < MOST_MEMBERS).then_some(())?;
        let (field, offset) = (field.as_node()?, offset.as_int()?);
        match add_members(field, start.checked_add(offset)?, list, depth.checked_sub(1)?)? {
            true => has_pointers = true,
            false => list.push((start + offset, if offset == 0 { Member::Leading } else { Member::Plain })),
        }
    }
    if !has_pointers {
        list.truncate(first);
    }
    Some(has_pointers)
}
