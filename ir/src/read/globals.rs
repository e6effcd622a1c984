//! The grammar of variables, aliases, ifuncs and the headers of functions.

use smallvec::SmallVec;

use super::attrs::AttrSite;
use super::locals::Local;
use super::parser::Parser;
use super::rules::Class;
use crate::spelling::ParamSpelling;
use crate::text::keywords;
use crate::text::{Result, Symbol, fail};
use crate::verify::check_attrs;
use crate::{
    AttrSetId, CallingConv, Function, FunctionType, Global, GlobalKind, Linkage, Name, Operand, SourceOffset, TlsModel,
    TypeId, UnnamedAddr, Value, Variable, Visibility,
};

impl<'a> Parser<'a> {
    /// Reads the global whose text ends at `end`.
    pub(super) fn global(&mut self, end: usize) -> Result<Global> {
        let at = self.text.at();
        let mut global = Global::declaration(Name(Box::default()), TypeId::VOID, SourceOffset(at as u32));
        if self.text.peek() == b'@' {
            self.data_global(&mut global)?;
        } else {
            self.function(&mut global, end)?;
        }
        Ok(global)
    }

    fn global_attachment(&mut self, global: &mut Global) -> Result<()> {
        let mut ahead = self.text;
        global.is_absolute |= *ahead.metadata_name()? == *b"absolute_symbol";
        self.attachment().map(drop)
    }

    fn own_name(&mut self, global: &mut Global) -> Result<Symbol<'a>> {
        let name = self.text.symbol(b'@')?;
        global.name = name.to_name();
        global.is_unnamed = matches!(name, Symbol::Number(_));
        Ok(name)
    }

    /// Linkage, preemption, visibility and DLL storage. Returns whether a linkage was written.
    fn symbol_properties(&mut self, global: &mut Global) -> bool {
        let linkage = self.text.eat_keyword(keywords::linkage);
        global.linkage = linkage.unwrap_or(Linkage::External);
        let is_dso_local = self.text.eat_word("dso_local");
        self.text.eat_word("dso_preemptable");
        global.visibility = self.text.eat_keyword(keywords::visibility).unwrap_or(Visibility::Default);
        let _ = self.text.eat_word("dllimport") || self.text.eat_word("dllexport");
        global.is_dso_local = is_dso_local
            || global.linkage.is_local()
            || global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak;
        linkage.is_some()
    }

    fn data_global(&mut self, global: &mut Global) -> Result<()> {
        let name = self.own_name(global)?;
        self.text.expect(b'=')?;
        let is_declaration =
            self.symbol_properties(global) && matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
        if self.text.eat_word("thread_local") {
            global.thread_local = Some(TlsModel::GeneralDynamic);
            if self.text.eat(b'(') {
                global.thread_local = Some(self.text.keyword("a thread-local model", keywords::tls_model)?);
                self.text.expect(b')')?;
            }
        }
        global.unnamed_addr = self.text.eat_keyword(keywords::unnamed_addr).unwrap_or(UnnamedAddr::None);
        global.kind = if self.text.eat_word("alias") {
            GlobalKind::Alias { target: self.alias_target(global)? }
        } else if self.text.eat_word("ifunc") {
            GlobalKind::IFunc { resolver: self.alias_target(global)? }
        } else {
            GlobalKind::Variable(self.variable(global, is_declaration)?)
        };
        while self.text.eat(b',') {
            if self.text.peek() == b'!' {
                self.global_attachment(global)?;
            } else if self.text.eat_word("code_model") {
                self.text.string()?;
            } else if !self.placement(global, &name)? {
                let is_sanitizer = |word: &[u8]| word.starts_with(b"sanitize_") || word.starts_with(b"no_sanitize_");
                self.text.keyword("a property of a global", |word| is_sanitizer(word).then_some(()))?;
            }
        }
        if matches!(self.text.peek(), b'#' | b'"') {
            let attrs = self.attrs(AttrSite::Function)?;
            if let GlobalKind::Variable(variable) = &mut global.kind {
                variable.attrs = attrs;
            }
        }
        Ok(())
    }

    fn variable(&mut self, global: &mut Global, is_declaration: bool) -> Result<Variable> {
        let space = self.address_space()?.unwrap_or(0);
        global.pointer_type = self.pointer_type(space)?;
        let is_externally_initialized = self.text.eat_word("externally_initialized");
        let is_constant = self.text.eat_word("constant");
        if !is_constant && !self.text.eat_word("global") {
            return Err(self.text.expected("`global`, `constant`, `alias` or `ifunc`"));
        }
        global.value_type = if is_declaration { self.value_type()? } else { self.sized_type()? };
        let initializer = if is_declaration { None } else { Some(self.constant(global.value_type)?) };
        Ok(Variable {
            initializer,
            is_constant,
            is_externally_initialized,
            attrs: AttrSetId::EMPTY,
            is_replaced: false,
            stale: Vec::new(),
        })
    }

    fn alias_target(&mut self, global: &mut Global) -> Result<Value> {
        global.value_type = self.ty()?;
        self.text.expect(b',')?;
        let (at, word) = (self.text.at(), self.text.peek_word());
        let is_untyped = word == b"getelementptr" || keywords::cast_op(word).is_some();
        let (ty, target) = if is_untyped { self.expression(None)? } else { self.typed_constant()? };
        self.check_scalar(ty, Class::Ptr, at)?;
        global.pointer_type = ty;
        Ok(target)
    }

    /// Reads one section, partition, comdat or alignment, or returns false.
    fn placement(&mut self, global: &mut Global, own_name: &Symbol<'a>) -> Result<bool> {
        let at = self.text.at();
        if self.text.eat_word("align") {
            global.align = Some(self.alignment()?);
        } else if self.text.eat_word("section") {
            global.section = Some(Name(self.text.string()?.into())).filter(|name| !name.0.is_empty());
        } else if self.text.eat_word("prefalign") {
            self.text.number_in_parentheses::<u64>()?;
        } else if self.text.eat_word("partition") {
            self.text.string()?;
        } else if self.text.eat_word("comdat") {
            let mut name = own_name.clone();
            if self.text.eat(b'(') {
                name = self.text.symbol(b'$')?;
                self.text.expect(b')')?;
            }
            let Some(&comdat) = self.outline.comdat_ids.get(&name) else { fail!(at, "`${name}` is not defined") };
            global.comdat = Some(comdat);
        }
        Ok(self.text.at() != at)
    }

    pub(super) fn calling_convention(&mut self) -> Result<CallingConv> {
        if self.text.eat_word("cc") {
            return Ok(CallingConv(self.text.number()?));
        }
        let convention = self.text.eat_keyword(keywords::calling_convention);
        if convention.is_some() && self.text.peek() == b'(' {
            self.text.skip_tree()?;
        }
        Ok(convention.unwrap_or(CallingConv::C))
    }

    fn function(&mut self, global: &mut Global, end: usize) -> Result<()> {
        let is_definition = self.text.word() == b"define";
        self.start_body();
        while !is_definition && self.text.peek() == b'!' {
            self.global_attachment(global)?;
        }
        self.symbol_properties(global);
        let mut function = Function { convention: self.calling_convention()?, ..Function::UNKNOWN };

        let start = self.text.at();
        let ret_attrs = self.attrs(AttrSite::Value)?;
        self.body.spelling.ret_attrs = self.text.span_from(start);
        let at = self.text.at();
        self.result_type = self.ty()?;
        let name = self.own_name(global)?;
        let (signature, param_attrs) = self.own_params()?;
        let params = signature.params.iter().copied().zip(param_attrs.iter().copied());
        check_attrs(&self.tables, (signature.ret, ret_attrs), params, at)?;
        global.value_type = self.function_type(signature, at)?;
        global.unnamed_addr = self.text.eat_keyword(keywords::unnamed_addr).unwrap_or(UnnamedAddr::None);
        let space = self.address_space()?.unwrap_or(self.tables.data_layout.program_address_space);
        global.pointer_type = self.pointer_type(space)?;

        let start = self.text.at();
        let function_attrs = self.attrs(AttrSite::Function)?;
        self.body.spelling.function_attrs = self.text.span_from(start);
        global.align = self.tables.attr_sets[function_attrs].align;
        function.attrs = self.tables.intern_attr_list(function_attrs, ret_attrs, &param_attrs);
        while self.text.at() < end && (self.placement(global, &name)? || self.function_extra(&mut function)?) {}

        if is_definition {
            while self.text.peek() == b'!' {
                self.global_attachment(global)?;
            }
            function.body = Some(self.function_body(function.personality.is_some())?);
        }
        global.kind = GlobalKind::Function(function);
        Ok(())
    }

    fn own_params(&mut self) -> Result<(FunctionType, SmallVec<[AttrSetId; 8]>)> {
        let (mut params, mut attrs) = (Vec::new(), SmallVec::new());
        self.text.expect(b'(')?;
        let variadic = self.params(|parser| {
            let ty = parser.param_type()?;
            let start = parser.text.at();
            attrs.push(parser.attrs(AttrSite::Value)?);
            let (span, at) = (parser.text.span_from(start), parser.text.at());
            let name = if parser.text.peek() == b'%' { Some(parser.text.symbol(b'%')?) } else { None };
            let value = Operand::Arg(params.len() as u32).into();
            let label = parser.locals.define(name, Local::Value(value, ty), at, at + 1)?;
            parser.body.spelling.params.push(ParamSpelling { attrs: span, label });
            params.push(ty);
            Ok(())
        })?;
        Ok((FunctionType { ret: self.result_type, params: params.into(), variadic }, attrs))
    }

    /// Reads one of the clauses that only a function has, or returns false.
    fn function_extra(&mut self, function: &mut Function) -> Result<bool> {
        let slot = if self.text.eat_word("personality") {
            &mut function.personality
        } else if self.text.eat_word("prefix") {
            &mut function.prefix
        } else if self.text.eat_word("prologue") {
            &mut function.prologue
        } else if self.text.eat_word("gc") {
            function.gc = Some(Name(self.text.string()?.into()));
            return Ok(true);
        } else {
            return Ok(false);
        };
        *slot = Some(self.typed_constant()?.1);
        Ok(true)
    }
}
