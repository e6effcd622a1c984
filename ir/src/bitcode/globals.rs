//! The top of a module, its variables and aliases, and the headers of its functions.

use super::contents::code;
use super::printer::Printer;
use super::refusal::{Refusal, Result, entry, keyword};
use super::stream::{Fields, slice, to_bytes};
use super::text::{If, Name, Quoted, put};
use super::types::Form;

/// The fields that say how a symbol binds. Each kind of global stores them in an order of its own.
struct Symbol {
    linkage: u64,
    is_dso_local: u64,
    visibility: u64,
    dll_storage: u64,
}

#[rustfmt::skip]
const LINKAGES: &[&str] = &[
    "", " weak", " appending", " internal", " linkonce", "?", "?", " extern_weak", " common", " private", " weak_odr",
    " linkonce_odr", " available_externally", "?", "?", "?", " weak", " weak_odr", " linkonce", " linkonce_odr",
];
const UNNAMED_ADDR: &[&str] = &["", " unnamed_addr", " local_unnamed_addr"];
const THREAD_LOCAL: &[&str] =
    &["", " thread_local", " thread_local(localdynamic)", " thread_local(initialexec)", " thread_local(localexec)"];

impl Printer<'_, '_> {
    /// All that comes before the globals.
    pub(super) fn preamble(&mut self) -> Result<()> {
        let module = self.module;
        let properties = [
            (code::SOURCE_FILENAME, "source_filename"),
            (code::DATA_LAYOUT, "target datalayout"),
            (code::TRIPLE, "target triple"),
        ];
        put!(self.text, "; Decoded from bitcode.\n");
        for (wanted, name) in properties {
            if let Some((_, fields)) = module.records.iter().rfind(|record| record.0 == wanted) {
                put!(self.text, name, " = ", Quoted(fields.0), "\n");
            }
        }
        self.assembly();
        put!(self.text, If(!module.types.definitions.is_empty(), "\n"), &module.types.definitions[..], "\n");
        let comdats = module.records.iter().filter(|record| record.0 == code::COMDAT);
        for ((_, mut fields), name) in comdats.zip(&module.comdats) {
            const KINDS: &[&str] = &["?", "any", "exactmatch", "largest", "nodeduplicate", "samesize"];
            let [_, _, kind] = fields.array()?;
            put!(self.text, "$", &name[..], " = comdat ", keyword(KINDS, kind, "kind of comdat")?, "\n");
        }
        put!(self.text, If(!module.comdats.is_empty(), "\n"));
        Ok(())
    }

    fn assembly(&mut self) {
        let mut properties = Vec::new();
        for (code, fields) in self.module.records.iter() {
            if code == code::ASM_PROPERTY {
                properties.push(fields.0);
            } else if code == code::ASM {
                let (assembly, properties) = (to_bytes(fields.0), std::mem::take(&mut properties));
                // Only a release that has properties lets one `module asm` have several lines.
                let before_line = if properties.is_empty() { "\nmodule asm " } else { "\n    " };
                for (index, property) in properties.iter().enumerate() {
                    let (key, value) = property.split_at(property.iter().take_while(|&&field| field != 0).count());
                    put!(self.text, if index == 0 { "\nmodule asm(" } else { ", " }, Name(key), ": ");
                    put!(self.text, Quoted(value.get(1..).unwrap_or_default()), If(index + 1 == properties.len(), ")"));
                }
                let lines = assembly.strip_suffix(b"\n").unwrap_or(&assembly).split(|&byte| byte == b'\n');
                lines.for_each(|line| put!(self.text, before_line, Quoted(line)));
                put!(self.text, "\n");
            }
        }
    }

    /// The whole of a global that is not a defined function.
    pub(super) fn global(&mut self, id: usize) -> Result<()> {
        let (code, fields) = self.module.global_record(id);
        if code == code::FUNCTION {
            put!(self.text, "\ndeclare");
            self.attachments(" ", self.module.global_attachments(id))?;
            self.function_header(id)?;
        } else {
            self.value(id as u64)?;
            put!(self.text, " =");
            if code == code::VARIABLE { self.variable(id, fields)? } else { self.alias(id, code, fields)? }
        }
        put!(self.text, "\n");
        Ok(())
    }

    #[rustfmt::skip]
    fn variable(&mut self, id: usize, mut fields: Fields<'_>) -> Result<()> {
        let [
            ty, flags, initializer, linkage, align, section, visibility, thread_local, unnamed_addr, is_external,
            dll_storage, comdat, attrs, is_dso_local, partition, partition_len, sanitizer, code_model,
        ] = fields.padded()?;
        put!(self.text, If(linkage == 0 && initializer == 0, " external"));
        self.symbol(Symbol { linkage, is_dso_local, visibility, dll_storage })?;
        self.addressing(thread_local, unnamed_addr)?;
        if flags >> 2 != 0 {
            put!(self.text, " addrspace(", flags >> 2, ")");
        }
        put!(self.text, If(is_external != 0, " externally_initialized"), if flags & 1 != 0 { " constant " } else { " global " });
        match initializer.checked_sub(1) {
            Some(value) => self.typed_as(ty, value)?,
            None => self.ty(ty)?,
        }
        self.section(", ", section, [partition, partition_len])?;
        if code_model != 0 {
            let model = keyword(&["?", "tiny", "small", "kernel", "medium", "large"], code_model, "code model")?;
            put!(self.text, ", code_model \"", model, "\"");
        }
        const SANITIZERS: [&str; 4] =
            [", no_sanitize_address", ", no_sanitize_hwaddress", ", sanitize_memtag", ", sanitize_address_dyninit"];
        for bit in (0..64).take_while(|bit| sanitizer >> bit != 0).filter(|bit| sanitizer >> bit & 1 == 1) {
            put!(self.text, keyword(&SANITIZERS, bit, "sanitizer")?);
        }
        self.comdat(", ", comdat)?;
        self.alignment(", align ", align);
        self.attachments(", ", self.module.global_attachments(id))?;
        put!(self.text, self.module.attrs.list(attrs)?.function());
        Ok(())
    }

    fn alias(&mut self, id: usize, code: u64, mut fields: Fields<'_>) -> Result<()> {
        let [ty, _address_space, target, linkage, visibility] = fields.array()?;
        let [dll_storage, thread_local, unnamed_addr] = if code == code::ALIAS { fields.array()? } else { [0; 3] };
        let [is_dso_local, partition, partition_len] = fields.padded()?;
        self.symbol(Symbol { linkage, is_dso_local, visibility, dll_storage })?;
        self.addressing(thread_local, unnamed_addr)?;
        put!(self.text, if code == code::ALIAS { " alias " } else { " ifunc " }, self.module.types.name(ty)?, ", ");
        // LLVM wants no type before a cast or an offset.
        if self.is_cast_or_offset(target) {
            self.value(target)?
        } else {
            self.typed(target)?
        }
        self.section(", ", 0, [partition, partition_len])?;
        self.attachments(", ", self.module.global_attachments(id))
    }

    /// What follows `declare` and its attachments, or `define`.
    #[rustfmt::skip]
    pub(super) fn function_header(&mut self, id: usize) -> Result<()> {
        let module = self.module;
        let [
            ty, convention, is_declaration, linkage, attrs, align, section, visibility, collector, unnamed_addr,
            prologue, dll_storage, comdat, prefix, personality, is_dso_local, address_space, partition, partition_len,
            preferred_align,
        ] = module.global_record(id).1.padded()?;
        let Form::Function { result, params, is_variadic } = module.types.form(ty)? else {
            return Err(Refusal::Damaged("a function has another kind of type"));
        };
        let attrs = module.attrs.list(attrs)?;
        self.symbol(Symbol { linkage, is_dso_local, visibility, dll_storage })?;
        self.calling_convention(convention);
        put!(self.text, attrs.result(), " ");
        self.typed_as(*result, id as u64)?;
        put!(self.text, "(");
        self.list(params.iter().enumerate(), |printer, (position, &ty)| {
            printer.ty(ty)?;
            put!(printer.text, attrs.param(position), If(is_declaration == 0, " "));
            if is_declaration == 0 { printer.value((module.scope.values.len() + position) as u64) } else { Ok(()) }
        })?;
        put!(self.text, If(*is_variadic, if params.is_empty() { "..." } else { ", ..." }), ")");
        self.addressing(0, unnamed_addr)?;
        self.code_address_space(address_space);
        put!(self.text, attrs.function());
        self.section(" ", section, [partition, partition_len])?;
        self.comdat(" ", comdat)?;
        self.alignment(" align ", align);
        self.alignment(" prefalign(", preferred_align);
        put!(self.text, If(preferred_align != 0, ")"));
        if let Some(index) = collector.checked_sub(1) {
            put!(self.text, " gc ", &entry(&module.collectors, index, "garbage collector")?[..]);
        }
        for (keyword, field) in [(" prefix ", prefix), (" prologue ", prologue), (" personality ", personality)] {
            if let Some(value) = field.checked_sub(1) {
                put!(self.text, keyword);
                self.typed(value)?;
            }
        }
        self.text.check_size()
    }

    fn symbol(&mut self, Symbol { linkage, is_dso_local, visibility, dll_storage }: Symbol) -> Result<()> {
        let linkage = keyword(LINKAGES, linkage, "linkage")?;
        let is_implied = matches!(linkage, " internal" | " private") || visibility != 0 && linkage != " extern_weak";
        put!(self.text, linkage, If(is_dso_local != 0 && !is_implied, " dso_local"));
        put!(self.text, keyword(&["", " hidden", " protected"], visibility, "visibility")?);
        put!(self.text, keyword(&["", " dllimport", " dllexport"], dll_storage, "DLL storage class")?);
        Ok(())
    }

    fn addressing(&mut self, thread_local: u64, unnamed_addr: u64) -> Result<()> {
        put!(self.text, keyword(THREAD_LOCAL, thread_local, "thread-local model")?);
        put!(self.text, keyword(UNNAMED_ADDR, unnamed_addr, "kind of `unnamed_addr`")?);
        Ok(())
    }

    fn section(&mut self, before: &str, section: u64, [partition, partition_len]: [u64; 2]) -> Result<()> {
        if let Some(index) = section.checked_sub(1) {
            put!(self.text, before, "section ", &entry(&self.module.sections, index, "section")?[..]);
        }
        if partition_len != 0 {
            put!(self.text, before, "partition ", Quoted(slice(self.module.strings, partition, partition_len)?));
        }
        Ok(())
    }

    fn comdat(&mut self, before: &str, comdat: u64) -> Result<()> {
        if let Some(index) = comdat.checked_sub(1) {
            put!(self.text, before, "comdat($", &entry(&self.module.comdats, index, "comdat")?[..], ")");
        }
        Ok(())
    }
}

/// Whether a record of a module defines a global that other modules can use.
pub(super) fn is_public_definition(code: u64, Fields(fields): Fields<'_>) -> bool {
    // After the name and two more fields, every kind has what tells a definition, and then the linkage.
    let &[_, _, _, _, mark, linkage, ..] = fields else { return false };
    let is_defined = match code {
        code::VARIABLE => mark != 0,
        code::FUNCTION => mark == 0,
        _ => matches!(code, code::ALIAS | code::IFUNC),
    };
    let linkage = keyword(LINKAGES, linkage, "linkage").unwrap_or_default();
    is_defined && !matches!(linkage, " internal" | " private" | " appending" | " available_externally")
}
