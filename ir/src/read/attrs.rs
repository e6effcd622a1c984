//! The grammar of attributes, in every dialect.

use super::parser::Parser;
use crate::text::keywords;
use crate::text::{Result, Symbol, ensure, fail};
use crate::{
    Attr, AttrSet, AttrSetId, ByteSet, CaptureParts, Captures, Constant, Dialect, FpClasses, IntRange, MemoryEffects,
    MemoryLocation, ModRef, Type, TypeId,
};

/// Where a list of attributes stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AttrSite {
    /// On a parameter, an argument or a result.
    Value,
    Function,
    /// After a call's arguments, where the next instruction may follow.
    Call,
}

impl Parser<'_> {
    /// Reads the attributes at the cursor, if any.
    #[inline]
    pub(super) fn attrs(&mut self, site: AttrSite) -> Result<AttrSetId> {
        if !matches!(self.text.peek(), b'a'..=b'z' | b'"' | b'#') {
            return Ok(AttrSetId::EMPTY);
        }
        // Most arguments have this one attribute, and most results none.
        if let Some(&[ref word @ .., b' ', b'%' | b'@' | b'0'..=b'9']) = self.text.ahead::<9>()
            && word == b"noundef"
        {
            self.text.advance(word.len());
            return Ok(AttrSetId::NOUNDEF);
        }
        if keywords::starts_type(self.text.peek_word()) {
            return Ok(AttrSetId::EMPTY);
        }
        self.some_attrs(site)
    }

    fn some_attrs(&mut self, site: AttrSite) -> Result<AttrSetId> {
        let start = self.text.at();
        let mut set = AttrSet::default();
        let mut groups = smallvec::SmallVec::<[AttrSetId; 2]>::new();
        let mut has_own = false;
        loop {
            if site != AttrSite::Value && self.text.peek() == b'#' && self.text.peek_second().is_ascii_digit() {
                groups.push(self.group_reference()?);
            } else if self.attr(&mut set, site)? {
                has_own = true;
            } else {
                break;
            }
        }
        if self.text.at() == start {
            return Ok(AttrSetId::EMPTY);
        }
        if let (&[group], false) = (&groups[..], has_own) {
            return Ok(group);
        }
        groups.iter().for_each(|&group| set.add_all(&self.tables.attr_sets[group]));
        Ok(self.tables.attr_sets.intern(set))
    }

    /// The braces of `attributes #N = { ... }`.
    pub(super) fn attr_group(&mut self) -> Result<AttrSetId> {
        self.text.expect(b'{')?;
        let mut set = AttrSet::default();
        while self.attr(&mut set, AttrSite::Function)? {}
        self.text.expect(b'}')?;
        Ok(self.tables.attr_sets.intern(set))
    }

    fn group_reference(&mut self) -> Result<AttrSetId> {
        let at = self.text.at();
        let name = self.text.symbol(b'#')?;
        let group = if let Symbol::Number(number) = name { self.outline.attr_groups.get(&number) } else { None };
        group.and_then(|group| group.id.get()).map_or_else(|| fail!(at, "`#{name}` is not defined"), |&id| Ok(id))
    }

    /// Adds the next attribute to `set`, or returns false if there is none.
    fn attr(&mut self, set: &mut AttrSet, site: AttrSite) -> Result<bool> {
        if self.text.peek() == b'"' {
            let key = self.text.text_string()?;
            let value = if self.text.eat(b'=') { self.text.text_string()? } else { Box::default() };
            set.set_string(key, value);
            return Ok(true);
        }
        if !self.text.peek().is_ascii_lowercase() {
            return Ok(false);
        }
        let start = self.text;
        let word = self.text.word();
        if site != AttrSite::Value
            && let Some(effects) = old_memory_attr(word)
        {
            set.memory = Some(set.memory.unwrap_or(MemoryEffects::ALL).intersection(effects));
        } else if let Some(attr) = Attr::from_keyword(word) {
            // With a size, `dead_on_return` speaks of only so many bytes.
            if attr != Attr::DeadOnReturn || self.text.peek() != b'(' {
                set.insert(attr);
            }
            if attr == Attr::NoFpClass {
                set.nofpclass |= self.parenthesised(Self::fp_classes)?;
            } else if attr == Attr::Initializes {
                set.initializes = self.byte_ranges()?;
            }
            self.attr_arguments(word, set)?;
        } else if !self.attr_with_value(word, set)? {
            if keywords::ends_attrs(word) || site == AttrSite::Call && start.starts_line() {
                self.text = start;
                return Ok(false);
            }
            set.add_other_keyword(&String::from_utf8_lossy(word));
            self.attr_arguments(word, set)?;
        }
        Ok(true)
    }

    #[inline]
    fn attr_arguments(&mut self, keyword: &[u8], set: &mut AttrSet) -> Result<()> {
        if self.text.peek() == b'(' {
            let (start, rest) = (self.text.at(), self.text.rest());
            let arguments = &rest[..self.text.skip_tree()? - start];
            // They are written out as they are, perhaps between the braces of a group.
            ensure!(are_braces_paired(arguments), start, "the braces in these arguments are not paired");
            // With a size, it is not kept at all.
            if keyword != b"dead_on_return" {
                set.set_arguments(&String::from_utf8_lossy(keyword), &String::from_utf8_lossy(arguments));
            }
        }
        Ok(())
    }

    fn attr_with_value(&mut self, word: &[u8], set: &mut AttrSet) -> Result<bool> {
        match word {
            b"align" => set.align = Some(self.attr_alignment()?),
            b"alignstack" => set.align_stack = Some(self.attr_alignment()?),
            b"dereferenceable" => set.dereferenceable = self.text.number_in_parentheses()?,
            b"dereferenceable_or_null" => set.dereferenceable_or_null = self.text.number_in_parentheses()?,
            b"byval" => set.byval = Some(self.parenthesised(Self::sized_type)?),
            b"sret" => set.sret = Some(self.parenthesised(Self::sized_type)?),
            b"elementtype" => set.element_type = Some(self.parenthesised(Self::ty)?),
            b"nocapture" => {
                self.note_dialect(Dialect::Llvm19);
                set.captures = Some(Captures::NONE);
            }
            b"captures" => set.captures = Some(self.captures()?),
            b"memory" => set.memory = Some(self.memory_effects()?),
            b"range" => set.range = self.parenthesised(Self::int_range)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn parenthesised<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.text.expect(b'(')?;
        let inside = parse(self)?;
        self.text.expect(b')').map(|()| inside)
    }

    /// `8`, `(8)`, or in a group `=8`.
    fn attr_alignment(&mut self) -> Result<crate::Align> {
        self.text.eat(b'=');
        if self.text.peek() == b'(' { self.parenthesised(Self::alignment) } else { self.alignment() }
    }

    fn int_range(&mut self) -> Result<Option<IntRange>> {
        let at = self.text.at();
        let ty: TypeId = self.ty()?;
        let Type::Int(bits) = self.tables[ty] else { fail!(at, "a range needs an integer type") };
        let start = self.number(ty)?;
        self.text.expect(b',')?;
        let end = self.number(ty)?;
        let (Constant::Int(start), Constant::Int(end)) = (start, end) else { return Ok(None) };
        ensure!(start != end || start == 0, at, "the bounds of a range must differ");
        // The empty range makes every value poison. Forgetting that is safe, and spares every reader the case.
        Ok((start != end).then_some(IntRange { bits, start, end }))
    }

    fn note_dialect(&mut self, dialect: Dialect) {
        self.tables.dialect = self.tables.dialect.max(Some(dialect));
    }

    fn fp_classes(&mut self) -> Result<FpClasses> {
        let mut classes = FpClasses::empty();
        while classes.is_empty() || self.text.peek() != b')' {
            classes |= self.text.keyword("a class of floating-point values", FpClasses::from_word)?;
        }
        Ok(classes)
    }

    fn byte_ranges(&mut self) -> Result<ByteSet> {
        let mut bytes = ByteSet::EMPTY;
        self.text.expect(b'(')?;
        self.list(b')', |parser| {
            let bounds = parser.parenthesised(|parser| {
                let start = parser.number(TypeId::I64)?;
                parser.text.expect(b',')?;
                Ok((start, parser.number(TypeId::I64)?))
            })?;
            if let (Constant::Int(start), Constant::Int(end)) = bounds {
                bytes = bytes.union(ByteSet::of(start as i64..end as i64));
            }
            Ok(())
        })?;
        Ok(bytes)
    }

    fn captures(&mut self) -> Result<Captures> {
        self.note_dialect(Dialect::Llvm21);
        let (mut other, mut ret) = (CaptureParts::empty(), None);
        self.text.expect(b'(')?;
        self.list(b')', |parser| {
            if parser.text.eat_word("ret") {
                parser.text.expect(b':')?;
                ret = Some(CaptureParts::empty());
            }
            *ret.as_mut().unwrap_or(&mut other) |=
                parser.text.keyword("a part of a pointer", keywords::capture_parts)?;
            Ok(())
        })?;
        Ok(Captures { ret: ret.unwrap_or(other), other })
    }

    fn memory_effects(&mut self) -> Result<MemoryEffects> {
        let mut effects = MemoryEffects::NONE;
        let mut folded = MemoryEffects::NONE;
        self.text.expect(b'(')?;
        self.list(b')', |parser| {
            if let Some(access) = parser.text.eat_keyword(keywords::mod_ref) {
                effects = MemoryEffects::everywhere(access);
                return Ok(());
            }
            let location = parser.text.word();
            parser.text.expect(b':')?;
            let access = parser.text.keyword("a kind of access", keywords::mod_ref)?;
            match location {
                b"argmem" => effects = effects.with(MemoryLocation::Argument, access),
                b"inaccessiblemem" => effects = effects.with(MemoryLocation::Inaccessible, access),
                b"errnomem" => {
                    parser.note_dialect(Dialect::Llvm21);
                    effects = effects.with(MemoryLocation::Errno, access);
                }
                _ if location.starts_with(b"target_mem") => {
                    parser.note_dialect(Dialect::Llvm22);
                    folded = folded.union(MemoryEffects::NONE.with(MemoryLocation::Inaccessible, access));
                }
                // A location of a newer LLVM may have been split from any of ours.
                _ => folded = folded.union(MemoryEffects::everywhere(access)),
            }
            Ok(())
        })?;
        Ok(effects.union(folded))
    }
}

fn are_braces_paired(text: &[u8]) -> bool {
    let mut outside_strings = text.split(|&byte| byte == b'"').step_by(2).flatten();
    let depth = outside_strings.try_fold(0usize, |depth, byte| match byte {
        b'{' => Some(depth + 1),
        b'}' => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth == Some(0)
}

/// What a function attribute from before `memory(...)` allows.
fn old_memory_attr(word: &[u8]) -> Option<MemoryEffects> {
    let only = |location| MemoryEffects::NONE.with(location, ModRef::all());
    Some(match word {
        b"readnone" => MemoryEffects::NONE,
        b"readonly" => MemoryEffects::everywhere(ModRef::READ),
        b"writeonly" => MemoryEffects::everywhere(ModRef::WRITE),
        b"argmemonly" => only(MemoryLocation::Argument),
        b"inaccessiblememonly" => only(MemoryLocation::Inaccessible),
        b"inaccessiblemem_or_argmemonly" => only(MemoryLocation::Argument).union(only(MemoryLocation::Inaccessible)),
        _ => return None,
    })
}
