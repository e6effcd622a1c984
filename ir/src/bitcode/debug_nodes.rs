//! The nodes of debug information. Each kind is a list of fields, in the order of its record.
//!
//! Newer releases only append fields. One that is absent or at its default is left out, as LLVM leaves it out, so the
//! text suits the release that wrote the bitcode.

use super::dwarf::{self, Flags, Names};
use super::printer::Printer;
use super::refusal::{Refusal, Result};
use super::scope::Metadata;
use super::stream::Fields;
use super::text::{If, Integer, Quoted, put};

/// How a field is stored and written. Unless it says otherwise, 0 is the default.
#[derive(Clone, Copy)]
enum Kind {
    /// Any metadata.
    Ref,
    /// As `Ref`, but an integer constant is written bare.
    Bound,
    /// A `Bound` if this bit of the record's header is set, and otherwise a `Number`.
    Size(u64),
    String,
    Number,
    Signed,
    /// A number that is stored as one more.
    Successor,
    /// A number whose default is all ones, in 32 bits or 64.
    UnlessAllOnes,
    Bool,
    Named(Names),
    Bits(Flags),
    PointerAuthentication,
    Unused,
    /// Written even at its default.
    Always(&'static Kind),
}

use Kind::*;

type Schema = &'static [(&'static str, Kind)];

const FILE: (&str, Kind) = ("file", Ref);
const LINE: (&str, Kind) = ("line", Number);
const NAME: (&str, Kind) = ("name", String);
const SCOPE: (&str, Kind) = ("scope", Ref);
const TYPE: (&str, Kind) = ("type", Ref);
const ALIGN: (&str, Kind) = ("align", Number);
const ANNOTATIONS: (&str, Kind) = ("annotations", Ref);
const TEMPLATE_PARAMS: (&str, Kind) = ("templateParams", Ref);
const TAG: (&str, Kind) = ("tag", Always(&Named(dwarf::TAGS)));
const FLAGS: (&str, Kind) = ("flags", Bits(dwarf::NODE_FLAGS));
const ENCODING: (&str, Kind) = ("encoding", Named(dwarf::ENCODINGS));
const REQUIRED_NAME: (&str, Kind) = ("name", Always(&String));
const REQUIRED_SCOPE: (&str, Kind) = ("scope", Always(&Ref));
const MACRO_TYPE: (&str, Kind) = ("type", Always(&Named(dwarf::MACROS)));
const BOUNDS: Schema = &[("count", Bound), ("lowerBound", Bound), ("upperBound", Bound), ("stride", Bound)];

/// What follows the scope of a location, in a node or on an instruction.
const LOCATION_TAIL: Schema =
    &[("inlinedAt", Ref), ("isImplicitCode", Bool), ("atomGroup", Number), ("atomRank", Number)];

/// What follows the language of a compile unit.
#[rustfmt::skip]
const UNIT_TAIL: Schema = &[
    FILE, ("producer", String), ("isOptimized", Always(&Bool)), ("flags", String), ("runtimeVersion", Always(&Number)),
    ("splitDebugFilename", String), ("emissionKind", Always(&Named(dwarf::EMISSIONS))), ("enums", Ref),
    ("retainedTypes", Ref), ("subprograms", Unused), ("globals", Ref), ("imports", Ref), ("dwoId", Number),
    ("macros", Ref), ("splitDebugInlining", Always(&Bool)), ("debugInfoForProfiling", Bool),
    ("nameTableKind", Named(dwarf::NAME_TABLES)), ("rangesBaseAddress", Bool), ("sysroot", String), ("sdk", String),
    ("sourceLanguageVersion", Number), ("dialect", Named(dwarf::DIALECTS)),
];

mod code {
    pub const LOCATION: u64 = 7;
    pub const GENERIC: u64 = 12;
    pub const ENUMERATOR: u64 = 14;
    pub const COMPILE_UNIT: u64 = 20;
    pub const NAMESPACE: u64 = 24;
    pub const EXPRESSION: u64 = 29;
    pub const LABEL: u64 = 40;
}

/// The name of the nodes that have this code, and their fields after the header and any that are special.
#[rustfmt::skip]
fn schema(code: u64) -> Option<(&'static str, Schema)> {
    Some(match code {
        code::LOCATION => ("DILocation", &[]),
        code::GENERIC => ("GenericDINode", &[]),
        13 => ("DISubrange", BOUNDS),
        code::ENUMERATOR => ("DIEnumerator", &[]),
        15 => ("DIBasicType", &[
            TAG, NAME, ("size", Size(2)), ALIGN, ENCODING, FLAGS, ("num_extra_inhabitants", Number),
            ("dataSize", Number), FILE, LINE, SCOPE,
        ]),
        16 => ("DIFile", &[
            ("filename", Always(&String)), ("directory", Always(&String)), ("checksumkind", Named(dwarf::CHECKSUMS)),
            ("checksum", String), ("source", Always(&String)),
        ]),
        17 => ("DIDerivedType", &[
            TAG, NAME, FILE, LINE, SCOPE, ("baseType", Always(&Ref)), ("size", Size(2)), ALIGN, ("offset", Size(2)),
            FLAGS, ("extraData", Ref), ("dwarfAddressSpace", Successor), ANNOTATIONS,
            ("ptrAuthKey", PointerAuthentication),
        ]),
        18 => ("DICompositeType", &[
            TAG, NAME, FILE, LINE, SCOPE, ("baseType", Ref), ("size", Size(4)), ALIGN, ("offset", Size(4)), FLAGS,
            ("elements", Ref), ("runtimeLang", Named(dwarf::LANGUAGES)), ("vtableHolder", Ref), TEMPLATE_PARAMS,
            ("identifier", String), ("discriminator", Ref), ("dataLocation", Ref), ("associated", Ref),
            ("allocated", Ref), ("rank", Bound), ANNOTATIONS, ("num_extra_inhabitants", Number),
            ("specification", Ref), ("enumKind", UnlessAllOnes), ("bitStride", Ref),
        ]),
        19 => ("DISubroutineType", &[FLAGS, ("types", Always(&Ref)), ("cc", Number)]),
        code::COMPILE_UNIT => ("DICompileUnit", UNIT_TAIL),
        21 => ("DISubprogram", &[
            REQUIRED_SCOPE, NAME, ("linkageName", String), FILE, LINE, TYPE, ("scopeLine", Number),
            ("containingType", Ref), ("spFlags", Always(&Bits(dwarf::SUBPROGRAM_FLAGS))), ("virtualIndex", Number),
            FLAGS, ("unit", Ref), TEMPLATE_PARAMS, ("declaration", Ref), ("retainedNodes", Ref),
            ("thisAdjustment", Signed), ("thrownTypes", Ref), ANNOTATIONS, ("targetFuncName", String),
            ("keyInstructions", Bool),
        ]),
        22 => ("DILexicalBlock", &[REQUIRED_SCOPE, FILE, LINE, ("column", Number)]),
        23 => ("DILexicalBlockFile", &[REQUIRED_SCOPE, FILE, ("discriminator", Always(&Number))]),
        code::NAMESPACE => ("DINamespace", &[REQUIRED_SCOPE, NAME]),
        25 => ("DITemplateTypeParameter", &[NAME, ("type", Always(&Ref)), ("defaulted", Bool)]),
        26 => ("DITemplateValueParameter", &[TAG, NAME, TYPE, ("defaulted", Bool), ("value", Always(&Ref))]),
        27 => ("DIGlobalVariable", &[
            REQUIRED_SCOPE, NAME, ("linkageName", String), FILE, LINE, TYPE, ("isLocal", Always(&Bool)),
            ("isDefinition", Always(&Bool)), ("declaration", Ref), TEMPLATE_PARAMS, ALIGN, ANNOTATIONS,
        ]),
        28 => ("DILocalVariable", &[REQUIRED_SCOPE, NAME, FILE, LINE, TYPE, ("arg", Number), FLAGS, ALIGN, ANNOTATIONS]),
        code::EXPRESSION => ("DIExpression", &[]),
        30 => ("DIObjCProperty", &[
            NAME, FILE, LINE, ("setter", String), ("getter", String), ("attributes", Number), TYPE,
        ]),
        31 => ("DIImportedEntity", &[TAG, REQUIRED_SCOPE, ("entity", Ref), LINE, NAME, FILE, ("elements", Ref)]),
        32 => ("DIModule", &[
            FILE, REQUIRED_SCOPE, REQUIRED_NAME, ("configMacros", String), ("includePath", String),
            ("apinotes", String), LINE, ("isDecl", Bool),
        ]),
        33 => ("DIMacro", &[MACRO_TYPE, LINE, REQUIRED_NAME, ("value", String)]),
        34 => ("DIMacroFile", &[MACRO_TYPE, LINE, ("file", Always(&Ref)), ("nodes", Ref)]),
        37 => ("DIGlobalVariableExpression", &[("var", Always(&Ref)), ("expr", Always(&Ref))]),
        code::LABEL => ("DILabel", &[
            REQUIRED_SCOPE, REQUIRED_NAME, ("file", Always(&Ref)), ("line", Always(&Number)), ("column", Number),
            ("coroSuspendIdx", UnlessAllOnes),
        ]),
        41 => ("DIStringType", &[
            TAG, NAME, ("stringLength", Ref), ("stringLengthExpression", Ref), ("stringLocationExpression", Ref),
            ("size", Size(2)), ALIGN, ENCODING,
        ]),
        44 => ("DICommonBlock", &[REQUIRED_SCOPE, ("declaration", Ref), NAME, FILE, LINE]),
        45 => ("DIGenericSubrange", BOUNDS),
        47 => ("DIAssignID", &[]),
        48 => ("DISubrangeType", &[
            NAME, FILE, LINE, SCOPE, ("size", Size(2)), ALIGN, FLAGS, ("baseType", Ref), ("lowerBound", Bound),
            ("upperBound", Bound), ("stride", Bound), ("bias", Bound),
        ]),
        _ => return None,
    })
}

impl Printer<'_, '_> {
    pub(super) fn debug_node(&mut self, code: u64, mut fields: Fields<'_>) -> Result<()> {
        let (name, schema) = schema(code).ok_or(Refusal::Unknown("kind of metadata node", code))?;
        // The header's lowest bit is the same for all kinds.
        let header = fields.next()?;
        let has_second_bit = header & 2 != 0;
        put!(self.text, If(header & 1 != 0, "distinct "), "!", name, "(");
        match code {
            code::LOCATION => {
                let [line, column, scope] = fields.array()?;
                self.location_fields([line, column, scope.wrapping_add(1)], &mut fields)?;
            }
            code::GENERIC => {
                self.fields(&[TAG, ("version", Unused), ("header", String)], header, &mut fields)?;
                self.label("operands");
                self.tuple(Fields(fields.rest()))?;
            }
            code::ENUMERATOR => {
                let [bits, name] = fields.array()?;
                self.field(REQUIRED_NAME, name, header)?;
                put!(self.text, ", value: ", Integer { bits, words: fields.rest(), is_signed: !has_second_bit });
                put!(self.text, If(has_second_bit, ", isUnsigned: true"));
            }
            code::COMPILE_UNIT => match fields.next()? {
                language if language >> 63 == 0 => {
                    self.field(("language", Always(&Named(dwarf::LANGUAGES))), language, 0)?
                }
                language => put!(self.text, "sourceLanguageName: ", language & u64::MAX >> 1),
            },
            code::NAMESPACE => put!(self.text, If(has_second_bit, "exportSymbols: true")),
            code::LABEL => put!(self.text, If(has_second_bit, "isArtificial: true")),
            code::EXPRESSION => dwarf::expression(fields.rest(), self.text),
            _ => {}
        }
        self.fields(schema, header, &mut fields)?;
        put!(self.text, ")");
        fields.finish()
    }

    /// The location of an instruction, which has no node of its own in bitcode.
    pub(super) fn inline_location(&mut self, mut fields: Fields<'_>) -> Result<()> {
        put!(self.text, "!DILocation(");
        self.location_fields(fields.array()?, &mut fields)?;
        put!(self.text, ")");
        fields.finish()
    }

    fn location_fields(&mut self, [line, column, scope]: [u64; 3], rest: &mut Fields<'_>) -> Result<()> {
        put!(self.text, "line: ", line, ", column: ", column, ", scope: ");
        self.nullable(scope)?;
        self.fields(LOCATION_TAIL, 0, rest)
    }

    fn fields(&mut self, schema: Schema, header: u64, fields: &mut Fields<'_>) -> Result<()> {
        let values = fields.take(schema.len().min(fields.0.len()) as u64)?;
        for (&(name, kind), &value) in schema.iter().zip(values) {
            if value != 0 || matches!(kind, Always(_) | UnlessAllOnes) {
                self.field((name, kind), value, header)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn label(&mut self, name: &str) {
        let is_first = self.text.bytes.last() == Some(&b'(');
        put!(self.text, If(!is_first, ", "), name, ": ");
    }

    fn field(&mut self, (name, kind): (&str, Kind), value: u64, header: u64) -> Result<()> {
        let kind = match kind {
            Always(&kind) => kind,
            Size(bit) if header & bit == 0 => Number,
            // LLVM 21 and later store even a size of nothing as a constant.
            Size(_) if self.bare_integer(value)? == Some(0) => return Ok(()),
            UnlessAllOnes if value as u32 == u32::MAX => return Ok(()),
            Unused => return Ok(()),
            _ => kind,
        };
        self.label(name);
        match kind {
            Size(_) if let Some(size) = self.bare_integer(value)? => put!(self.text, size.cast_unsigned()),
            Bound if let Some(bound) = self.bare_integer(value)? => put!(self.text, bound),
            Ref | Size(_) | Bound => self.nullable(value)?,
            String => match value.checked_sub(1).map(|id| self.find_metadata(id)).transpose()? {
                None => put!(self.text, "\"\""),
                Some((_, Metadata::String(string))) => put!(self.text, Quoted(string)),
                Some(_) => return Err(Refusal::Damaged("a name in the debug information is no string")),
            },
            Number | UnlessAllOnes | Unused | Always(_) => put!(self.text, value),
            Signed => put!(self.text, i64::from(value as i32)),
            Successor => put!(self.text, value - 1),
            Bool => put!(self.text, if value == 0 { "false" } else { "true" }),
            Named(names) => names.write(value, self.text),
            Bits(flags) => flags.write(value, self.text),
            PointerAuthentication => {
                let bit = |position: u32| if value >> position & 1 == 0 { "false" } else { "true" };
                put!(self.text, value & 15, ", ptrAuthIsAddressDiscriminated: ", bit(4));
                put!(self.text, ", ptrAuthExtraDiscriminator: ", value >> 5 & 0xffff);
                put!(self.text, ", ptrAuthIsaPointer: ", bit(21), ", ptrAuthAuthenticatesNullValues: ", bit(22));
            }
        }
        Ok(())
    }

    /// The integer that a reference leads to, if it does.
    fn bare_integer(&self, field: u64) -> Result<Option<i64>> {
        let (_, Metadata::Value(_, id)) = self.find_metadata(field.wrapping_sub(1))? else { return Ok(None) };
        Ok(self.small_integer(id))
    }
}
