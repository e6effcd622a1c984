//! Where the instructions of an edited body were read, and through which calls they have been inlined since.
//!
//! Metadata stays in the text, so this is all that is needed to find an instruction's, and to write it again.

use std::ops::Range;

use smallvec::SmallVec;

use crate::text::{Cursor, keywords};
use crate::{Body, IdVec, InstFlags, InstId, Module, Name, Node, SourceOffset, Value, define_id};

define_id! {
    /// A call that has been replaced by its callee's code. It comes after the one that it lay within.
    pub(crate) struct SiteId;
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Provenance {
    pub(crate) sources: IdVec<InstId, Source>,
    pub(crate) sites: IdVec<SiteId, Site>,
    /// Each with the instruction that it precedes, in order.
    pub(crate) records: Vec<(InstId, Record)>,
}

/// The text of an instruction, or of the one that it was made for. That starts at the instruction's offset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Source {
    pub(crate) len: u32,
    pub(crate) site: Option<SiteId>,
    pub(crate) kept: Kept,
}

/// Which of the attachments in the text still apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kept {
    /// Only where it was written, and not even its name.
    Location,
    /// Those that hold in any function. Alias scopes, for one, hold only within one call.
    Portable,
    All,
}

impl Kept {
    /// Whether an instruction with these `flags` still has the attachment `kind`.
    pub(crate) fn has(self, kind: &[u8], flags: InstFlags) -> bool {
        let flag = keywords::attachment_flag(kind);
        match kind {
            b"dbg" | b"srcloc" => true,
            _ if !flag.is_empty() => flags.contains(flag),
            b"tbaa" | b"tbaa.struct" | b"nontemporal" | b"nosanitize" | b"fpmath" => self >= Self::Portable,
            _ => self == Self::All,
        }
    }
}

/// The flags that stand for attachments.
pub(super) const ATTACHED: InstFlags = InstFlags::HAS_NONNULL
    .union(InstFlags::HAS_NOUNDEF)
    .union(InstFlags::HAS_RANGE)
    .union(InstFlags::HAS_ALIGN)
    .union(InstFlags::HAS_DEREFERENCEABLE)
    .union(InstFlags::HAS_PROF)
    .union(InstFlags::HAS_LOOP)
    .union(InstFlags::HAS_INVARIANT_LOAD);

#[derive(Clone, Debug)]
pub(crate) struct Site {
    /// The text of the call.
    pub(crate) offset: SourceOffset,
    pub(crate) len: u32,
    pub(crate) within: Option<SiteId>,
    pub(crate) callee: Name,
}

/// A debug record, such as `#dbg_value(...)`.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) offset: SourceOffset,
    pub(crate) site: Option<SiteId>,
    /// What has become of each local value that the text mentions.
    pub(crate) mentions: SmallVec<[Mention; 1]>,
    /// Whether its variable may lie where such a value points.
    pub(crate) reads_memory: bool,
    /// Whether it only says that its variable has changed.
    pub(crate) is_lost: bool,
}

/// A finished body's records mention no global and no constant by id, so they keep none alive.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Mention {
    Value(Value),
    Int(u64),
    Lost,
}

/// Where local values are named among the tokens in `range`, which is part of a debug record.
pub(crate) fn local_names(text: &[u8], range: Range<usize>) -> SmallVec<[Range<usize>; 2]> {
    let (mut cursor, mut names, mut follows_type) = (Cursor::new(text, range.start), SmallVec::new(), false);
    while cursor.at() < range.end {
        let (start, first) = (cursor.at(), cursor.peek());
        let end = cursor.skip_token();
        if first == b'%' && follows_type && matches!(cursor.peek(), b',' | b')') {
            names.push(start..end);
        }
        follows_type = !matches!(first, b'(' | b',' | b'{');
    }
    names
}

impl Provenance {
    /// The calls through which `inst` has been inlined, innermost first.
    pub(crate) fn sites_around(&self, inst: InstId) -> impl Iterator<Item = &Site> {
        let site = |id: Option<SiteId>| id.map(|id| &self.sites[id]);
        std::iter::successors(site(self.sources[inst].site), move |inner| site(inner.within))
    }
}

impl Body {
    /// The functions whose code `inst` was before an [`Edit`](super::Edit) inlined them, innermost first.
    pub fn inlined_from(&self, inst: InstId) -> impl Iterator<Item = &Name> {
        self.provenance.iter().flat_map(move |provenance| provenance.sites_around(inst)).map(|site| &site.callee)
    }
}

impl Module {
    /// The `!dbg` of the call that `site` was.
    pub(crate) fn location_of_site(&self, site: &Site) -> Option<Node<'_>> {
        let file = self.file_of(site.offset);
        let start = file.local(site.offset);
        file.attachment(start, start + site.len as usize, "dbg")
    }
}

/// Metadata.
impl<'m> super::Edit<'m> {
    /// As [`Module::inst_metadata`].
    pub fn metadata(&self, body: &super::Draft, inst: InstId, kind: &str) -> Option<Node<'m>> {
        let (file, Source { len, kept, .. }) = (self.module.file_of(body[inst].offset), body.links[inst].source);
        let start = file.local(body[inst].offset);
        kept.has(kind.as_bytes(), body[inst].flags).then(|| file.attachment(start, start + len as usize, kind))?
    }
}
