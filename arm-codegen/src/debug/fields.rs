//! Fills an entry from the fields of its node. What is not recognised is left out.

use attributor_ir::{Metadata, Node};
use gimli::constants::*;
use gimli::leb128::write::Leb128;
use gimli::write::{AttributeValue as Value, Expression, UnitEntryId};

use super::entries::{Writer, keyword, without_zeros};
use super::{child, children, number, text, types_of};

impl<'m> Writer<'m> {
    fn refer(&mut self, entry: UnitEntryId, attribute: DwAt, target: Option<Node<'m>>) {
        if let Some(target) = target {
            let target = self.entry(target);
            self.set(entry, attribute, Value::UnitRef(target));
        }
    }

    pub fn fill(&mut self, entry: UnitEntryId, node: Node<'m>) {
        let tag = self.dwarf.unit.get(entry).tag();
        let (mut flags, mut function_flags) = ("", "");
        for field in node.fields() {
            let int = || field.text.parse().ok();
            let (attribute, value) = match field.name {
                "name" | "linkageName" => {
                    let name = Some(without_zeros(&field.value())).filter(|name| !name.is_empty());
                    let attribute = if field.name == "name" { DW_AT_name } else { DW_AT_linkage_name };
                    (attribute, name.map(|name| Value::StringRef(self.dwarf.strings.add(name))))
                }
                "line" if let Some(line) = int() => {
                    let file = self.file(child(node, "file").map(Node::offset));
                    self.set(entry, DW_AT_decl_file, Value::FileIndex(Some(file)));
                    (DW_AT_decl_line, Some(Value::Udata(line)))
                }
                "size" if ![DW_TAG_member, DW_TAG_variant_part, DW_TAG_array_type].contains(&tag) => {
                    (DW_AT_byte_size, int().map(|bits| Value::Udata(bits.div_ceil(8))))
                }
                "align" => (DW_AT_alignment, int().map(|bits| Value::Udata(bits / 8))),
                "encoding" => (DW_AT_encoding, keyword(field.text).map(|it| Value::Encoding(DwAte(it as u8)))),
                "lowerBound" => (DW_AT_lower_bound, field.text.parse().ok().map(Value::Sdata)),
                "count" => {
                    // GDB takes a length without a location for 1.
                    let is_located = |entry| self.dwarf.unit.get(entry).get(DW_AT_location).is_some();
                    let variable = field.value().as_node().and_then(|it| self.locals.get(&it));
                    let variable = variable.filter(|it| it.1 && is_located(it.0));
                    (DW_AT_count, int().map(Value::Udata).or(variable.map(|it| Value::UnitRef(it.0))))
                }
                "exportSymbols" => (DW_AT_export_symbols, (field.text == "true").then_some(Value::FlagPresent)),
                "virtualIndex" => (DW_AT_vtable_elem_location, int().map(table_index)),
                "value" if tag == DW_TAG_enumerator => {
                    let signed = || field.text.parse().ok().map(Value::Sdata);
                    (DW_AT_const_value, int().map(Value::Udata).or_else(signed))
                }
                "value" if let Some(pack) = field.value().as_node() => {
                    pack.operands().filter_map(|it| it.as_node()).for_each(|it| self.add_element(entry, node, it));
                    continue;
                }
                "value" => (DW_AT_const_value, constant(field.value(), node, "type")),
                "flags" | "spFlags" => {
                    *(if field.name == "flags" { &mut flags } else { &mut function_flags }) = field.text;
                    continue;
                }
                "elements" | "templateParams" => {
                    children(node, field.name).for_each(|element| self.add_element(entry, node, element));
                    continue;
                }
                name => {
                    let attribute = match name {
                        "type" | "baseType" if tag != DW_TAG_subprogram => DW_AT_type,
                        "vtableHolder" | "containingType" => DW_AT_containing_type,
                        "extraData" if tag == DW_TAG_ptr_to_member_type => DW_AT_containing_type,
                        "declaration" => DW_AT_specification,
                        "entity" => DW_AT_import,
                        _ => continue,
                    };
                    self.refer(entry, attribute, field.value().as_node());
                    continue;
                }
            };
            value.into_iter().for_each(|value| self.set(entry, attribute, value));
        }
        flags.split('|').chain(function_flags.split('|')).for_each(|flag| self.set_flag(entry, flag.trim()));
        self.fill_by_tag(entry, node, tag, flags, function_flags);
    }

    fn set_flag(&mut self, entry: UnitEntryId, flag: &str) {
        let (attribute, value) = match flag.trim_start_matches("DIFlag") {
            "Private" => (DW_AT_accessibility, Value::Accessibility(DW_ACCESS_private)),
            "Protected" => (DW_AT_accessibility, Value::Accessibility(DW_ACCESS_protected)),
            "Public" => (DW_AT_accessibility, Value::Accessibility(DW_ACCESS_public)),
            "Virtual" | "DISPFlagVirtual" => (DW_AT_virtuality, Value::Virtuality(DW_VIRTUALITY_virtual)),
            "DISPFlagPureVirtual" => (DW_AT_virtuality, Value::Virtuality(DW_VIRTUALITY_pure_virtual)),
            "TypePassByValue" => (DW_AT_calling_convention, Value::CallingConvention(DW_CC_pass_by_value)),
            "TypePassByReference" => (DW_AT_calling_convention, Value::CallingConvention(DW_CC_pass_by_reference)),
            "FwdDecl" | "StaticMember" => (DW_AT_declaration, Value::FlagPresent),
            "Artificial" => (DW_AT_artificial, Value::FlagPresent),
            "Prototyped" => (DW_AT_prototyped, Value::FlagPresent),
            "NoReturn" => (DW_AT_noreturn, Value::FlagPresent),
            "EnumClass" => (DW_AT_enum_class, Value::FlagPresent),
            "ExportSymbols" => (DW_AT_export_symbols, Value::FlagPresent),
            "Vector" => (DW_AT_GNU_vector, Value::FlagPresent),
            "DISPFlagMainSubprogram" => (DW_AT_main_subprogram, Value::FlagPresent),
            _ => return,
        };
        self.set(entry, attribute, value);
    }

    /// What takes more than one field to say, or is said by leaving one out.
    #[allow(non_upper_case_globals, reason = "the names are DWARF's")]
    fn fill_by_tag(&mut self, entry: UnitEntryId, node: Node<'m>, tag: DwTag, flags: &str, function_flags: &str) {
        let bits = |field| Value::Udata(number(node, field).unwrap_or(0));
        let mut set = |attribute, value| self.dwarf.unit.get_mut(entry).set(attribute, value);
        match tag {
            _ if flags.contains("DIFlagStaticMember") => {
                set(DW_AT_external, Value::FlagPresent);
                let value = node.field("extraData").and_then(|value| constant(value, node, "baseType"));
                value.into_iter().for_each(|value| set(DW_AT_const_value, value));
            }
            DW_TAG_member if flags.contains("DIFlagBitField") => {
                set(DW_AT_bit_size, bits("size"));
                set(DW_AT_data_bit_offset, bits("offset"));
            }
            // The offset says where the virtual table has the distance to the base.
            DW_TAG_inheritance if flags.contains("DIFlagVirtual") => {
                let (before, after) = ([DW_OP_dup, DW_OP_deref], [DW_OP_minus, DW_OP_deref, DW_OP_plus]);
                set(DW_AT_data_member_location, operations(&before, number(node, "offset").unwrap_or(0), &after));
            }
            DW_TAG_member | DW_TAG_inheritance => {
                set(DW_AT_data_member_location, Value::Udata(number(node, "offset").unwrap_or(0) / 8));
            }
            DW_TAG_structure_type | DW_TAG_class_type | DW_TAG_union_type if !flags.contains("DIFlagFwdDecl") => {
                set(DW_AT_byte_size, Value::Udata(number(node, "size").unwrap_or(0) / 8));
            }
            DW_TAG_variant_part if let Some(member) = child(node, "discriminator") => {
                let member = self.add(entry, member);
                self.set(entry, DW_AT_discr, Value::UnitRef(member));
            }
            DW_TAG_variable if node.kind() == "DIGlobalVariable" => {
                if let Some(location) = self.globals.location(self.plan.module, node) {
                    set(DW_AT_location, Value::Exprloc(location));
                    set(DW_AT_external, Value::Flag(text(node, "isLocal") != "true"));
                } else if text(node, "isDefinition") == "false" {
                    [DW_AT_external, DW_AT_declaration].into_iter().for_each(|flag| set(flag, Value::FlagPresent));
                }
            }
            DW_TAG_subroutine_type => {
                set(DW_AT_prototyped, Value::FlagPresent);
                self.fill_signature(entry, Some(node), true);
            }
            DW_TAG_subprogram => {
                let is_declaration = !function_flags.contains("DISPFlagDefinition");
                set(DW_AT_external, Value::Flag(!function_flags.contains("DISPFlagLocalToUnit")));
                is_declaration.then(|| set(DW_AT_declaration, Value::FlagPresent));
                self.fill_signature(entry, child(node, "type"), is_declaration);
                self.globals.statics_of(node).iter().for_each(|&variable| self.mention(variable));
            }
            _ => {}
        }
    }

    fn fill_signature(&mut self, entry: UnitEntryId, signature: Option<Node<'m>>, lists_parameters: bool) {
        let types = signature.and_then(|it| child(it, "types")).into_iter().flat_map(Node::operands);
        let mut types = types.map(|ty| ty.as_node());
        self.refer(entry, DW_AT_type, types.next().flatten());
        for ty in types.filter(|_| lists_parameters) {
            let tag = if ty.is_some() { DW_TAG_formal_parameter } else { DW_TAG_unspecified_parameters };
            let parameter = self.dwarf.unit.add(entry, tag);
            self.refer(parameter, DW_AT_type, ty);
            if ty.is_some_and(|ty| text(ty, "flags").contains("DIFlagArtificial")) {
                self.set(parameter, DW_AT_artificial, Value::FlagPresent);
            }
        }
    }

    /// Adds a member of `owner`. Those that have no scope may be shared between nodes, but not between entries.
    fn add_element(&mut self, mut entry: UnitEntryId, owner: Node<'m>, element: Node<'m>) {
        let tag_of = |entry| self.dwarf.unit.get(entry).tag();
        let (own_tag, is_nested) =
            (tag_of(entry), self.dwarf.unit.get(entry).parent().map(tag_of) == Some(tag_of(entry)));
        match element.kind() {
            "DIDerivedType" if text(element, "flags").contains("DIFlagStaticMember") => return self.mention(element),
            "DIDerivedType" if own_tag == DW_TAG_variant_part => {
                entry = self.dwarf.unit.add(entry, DW_TAG_variant);
                let value = element.field("extraData").zip(child(owner, "discriminator"));
                let value = value.and_then(|(value, member)| constant(value, member, "baseType"));
                value.into_iter().for_each(|value| self.set(entry, DW_AT_discr_value, value));
            }
            "DISubprogram" | "DICompositeType" => return self.mention(element),
            "DITemplateValueParameter" if is_nested && own_tag == DW_TAG_GNU_template_parameter_pack => return,
            "DIDerivedType"
            | "DISubrange"
            | "DIEnumerator"
            | "DITemplateTypeParameter"
            | "DITemplateValueParameter" => {}
            _ => return,
        }
        self.add(entry, element);
    }
}

/// A number of the type that `node` has in `field`.
fn constant(value: Metadata, node: Node<'_>, field: &str) -> Option<Value> {
    let (bits, value) = match value {
        Metadata::Int { bits, value } => (bits, value),
        Metadata::Float { bits, value } => return Some(Value::Block(value.to_le_bytes()[..bits as usize / 8].into())),
        _ => return None,
    };
    let is_signed = types_of(node, field).any(|ty| text(ty, "encoding").starts_with("DW_ATE_signed"));
    let signed = (value << (128 - bits)).cast_signed() >> (128 - bits);
    let short =
        if is_signed { signed.try_into().ok().map(Value::Sdata) } else { value.try_into().ok().map(Value::Udata) };
    short.or_else(|| Some(Value::Block(value.to_le_bytes().into())))
}

/// GDB knows no shorter form of this constant.
fn table_index(index: u64) -> Value {
    let bytes = [&[DW_OP_constu.0], Leb128::unsigned(index).bytes()].concat();
    Value::Exprloc(Expression::raw(bytes))
}

/// An expression with one constant among its operations.
fn operations(before: &[DwOp], constant: u64, after: &[DwOp]) -> Value {
    let mut expression = Expression::new();
    before.iter().for_each(|&op| expression.op(op));
    expression.op_constu(constant);
    after.iter().for_each(|&op| expression.op(op));
    Value::Exprloc(expression)
}
