//! A body under construction.

use std::fmt::{self, Display, Write};

use rustc_hash::FxHashMap;

use super::{Header, Term, Ty, comma_separated};
use crate::text::keywords::Keyword;
use crate::{BinaryOp, CastOp, FloatPredicate, IntPredicate};

/// A block in a [`FunctionBuilder`]. Displays as its name, such as `%block1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(usize);

impl Block {
    /// The block in which the function starts.
    pub const ENTRY: Self = Self(0);
}

impl Display for Block {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "%block{}", self.0)
    }
}

/// A function under construction. Instructions go at the end of the current block, which at first is the entry.
///
/// Nothing is checked before [`ModuleBuilder::finish`](super::ModuleBuilder::finish). Memory is accessed with the
/// alignment of its type. Displays as the function's definition.
///
/// ```
/// use attributor_ir::build::{FunctionBuilder, Header, ModuleBuilder, Term, Ty};
/// use attributor_ir::{CastOp, FloatPredicate};
///
/// // Returns `{ max(*value, 0), whether that changed it }`.
/// let pair = Term::structure(&[&Term::double(0.0), &Term::int(8, 0)]);
/// let mut body = FunctionBuilder::new(&Header::new("clamp", pair.ty().clone(), [Ty::Ptr]));
/// let zero = Term::double(0.0);
/// let value = body.load(zero.ty().clone(), &body.param(0));
/// let is_negative = body.fcmp(FloatPredicate::Olt, &value, &zero);
/// let clamped = body.select(&is_negative, &zero, &value);
/// let flag = body.cast(CastOp::ZExt, &is_negative, Ty::Int(8));
/// let first = body.insert_value(&Term::poison(pair.ty().clone()), &clamped, 0);
/// let both = body.insert_value(&first, &flag, 1);
/// assert_eq!(body.extract_value(&both, 1).ty(), &Ty::Int(8));
/// body.ret(Some(&both));
/// ModuleBuilder::new().define(&body).finish()?;
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug)]
pub struct FunctionBuilder {
    header: Header,
    /// The lines of each block.
    blocks: Vec<Vec<String>>,
    current: Block,
    results: usize,
    /// The block and the line of each phi.
    phis: FxHashMap<Term, (Block, usize)>,
}

impl FunctionBuilder {
    /// A function with an empty entry block.
    pub fn new(header: &Header) -> Self {
        let blocks = vec![Vec::new()];
        Self { header: header.clone(), blocks, current: Block::ENTRY, results: 0, phis: FxHashMap::default() }
    }

    /// The parameter at `position`.
    ///
    /// # Panics
    /// If there is none.
    pub fn param(&self, position: usize) -> Term {
        self.header.param(position)
    }

    /// Adds an empty block.
    pub fn new_block(&mut self) -> Block {
        self.blocks.push(Vec::new());
        Block(self.blocks.len() - 1)
    }

    /// Makes `block` the current one.
    ///
    /// # Panics
    /// If this function has no such block.
    pub fn switch_to(&mut self, block: Block) {
        assert!(block.0 < self.blocks.len(), "{block} belongs to another function");
        self.current = block;
    }

    /// Any instruction, in LLVM's own syntax, with a result of type `ty`.
    ///
    /// ```
    /// # use attributor_ir::build::{FunctionBuilder, Header, Ty};
    /// # let mut body = FunctionBuilder::new(&Header::new("f", Ty::Void, [Ty::Ptr]));
    /// let flag = body.param(0);
    /// let seen = body.instruction(Ty::Int(8), format_args!("load atomic i8, {flag} acquire, align 1"));
    /// assert_eq!(seen.to_string(), "i8 %value1");
    /// ```
    pub fn instruction(&mut self, ty: Ty, text: impl Display) -> Term {
        self.results += 1;
        let result = Term::new(ty, format_args!("%value{}", self.results));
        let line = if result.ty == Ty::Void { text.to_string() } else { format!("{} = {text}", result.text) };
        self.blocks[self.current.0].push(line);
        result
    }

    /// `add`, `fmul` and their kin.
    pub fn binary(&mut self, op: BinaryOp, lhs: &Term, rhs: &Term) -> Term {
        self.instruction(lhs.ty.clone(), format_args!("{} {}", op.keyword(), pair(lhs, rhs)))
    }

    /// `zext`, `bitcast` and their kin.
    pub fn cast(&mut self, op: CastOp, value: &Term, to: Ty) -> Term {
        self.instruction(to.clone(), format_args!("{} {value} to {to}", op.keyword()))
    }

    /// `icmp`.
    pub fn icmp(&mut self, predicate: IntPredicate, lhs: &Term, rhs: &Term) -> Term {
        self.instruction(
            lhs.ty.with_element(Ty::Int(1)),
            format_args!("icmp {} {}", predicate.keyword(), pair(lhs, rhs)),
        )
    }

    /// `fcmp`.
    pub fn fcmp(&mut self, predicate: FloatPredicate, lhs: &Term, rhs: &Term) -> Term {
        self.instruction(
            lhs.ty.with_element(Ty::Int(1)),
            format_args!("fcmp {} {}", predicate.keyword(), pair(lhs, rhs)),
        )
    }

    /// `select`.
    pub fn select(&mut self, condition: &Term, if_true: &Term, if_false: &Term) -> Term {
        self.instruction(if_true.ty.clone(), format_args!("select {condition}, {if_true}, {if_false}"))
    }

    /// A `phi`, to be completed by [`Self::add_incoming`].
    ///
    /// ```
    /// use attributor_ir::build::{Block, FunctionBuilder, Header, ModuleBuilder, Term, Ty};
    ///
    /// let mut body = FunctionBuilder::new(&Header::new("is_seven", Ty::Int(1), [Ty::Int(8)]));
    /// let (seven, end) = (body.new_block(), body.new_block());
    /// body.switch(&body.param(0), end, [(7, seven)]);
    /// body.switch_to(seven);
    /// body.br(end);
    /// body.switch_to(end);
    /// let answer = body.phi(Ty::Int(1));
    /// body.add_incoming(&answer, &Term::int(1, 0), Block::ENTRY);
    /// body.add_incoming(&answer, &Term::int(1, 1), seven);
    /// body.ret(Some(&answer));
    /// ModuleBuilder::new().define(&body).finish()?;
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn phi(&mut self, ty: Ty) -> Term {
        let line = self.blocks[self.current.0].len();
        let phi = self.instruction(ty.clone(), format_args!("phi {ty}"));
        self.phis.insert(phi.clone(), (self.current, line));
        phi
    }

    /// Gives `phi` the value that it has when control comes `from` a block.
    ///
    /// # Panics
    /// If `phi` is not one of this function's.
    pub fn add_incoming(&mut self, phi: &Term, value: &Term, from: Block) {
        let &(block, line) = self.phis.get(phi).expect("only a phi has incoming values");
        let line = &mut self.blocks[block.0][line];
        let comma = if line.ends_with(" ]") { "," } else { "" };
        _ = write!(line, "{comma} [ {}, {from} ]", operand_of_type(&phi.ty, value));
    }

    /// `alloca`.
    pub fn alloca(&mut self, ty: &Ty) -> Term {
        self.instruction(Ty::Ptr, format_args!("alloca {ty}"))
    }

    /// `load`.
    pub fn load(&mut self, ty: Ty, ptr: &Term) -> Term {
        self.instruction(ty.clone(), format_args!("load {ty}, {ptr}"))
    }

    /// `store`.
    pub fn store(&mut self, value: &Term, ptr: &Term) {
        self.instruction(Ty::Void, format_args!("store {value}, {ptr}"));
    }

    /// `getelementptr`, with scalar operands.
    pub fn gep(&mut self, source: &Ty, base: &Term, indices: &[&Term]) -> Term {
        self.instruction(
            Ty::Ptr,
            format_args!("getelementptr {source}, {}", comma_separated([&base].into_iter().chain(indices))),
        )
    }

    /// `extractvalue`.
    pub fn extract_value(&mut self, aggregate: &Term, index: u32) -> Term {
        // If there is no such member, the reader will say so.
        let ty = aggregate.ty.member(index).unwrap_or(&aggregate.ty).clone();
        self.instruction(ty, format_args!("extractvalue {aggregate}, {index}"))
    }

    /// `insertvalue`.
    pub fn insert_value(&mut self, aggregate: &Term, element: &Term, index: u32) -> Term {
        self.instruction(aggregate.ty.clone(), format_args!("insertvalue {aggregate}, {element}, {index}"))
    }

    /// A direct `call`.
    pub fn call(&mut self, callee: &Header, args: &[&Term]) -> Term {
        self.call_indirect(callee, &callee.address(), args)
    }

    /// A `call` through a pointer to a function `like` the one described.
    ///
    /// ```
    /// use attributor_ir::build::{FunctionBuilder, Header, ModuleBuilder, Term, Ty};
    ///
    /// let handler = Header::new("handler", Ty::Void, []);
    /// let mut body = FunctionBuilder::new(&Header::new("dispatch", Ty::Void, []));
    /// let table = body.alloca(&Ty::Ptr);
    /// let entry = body.gep(&Ty::Ptr, &table, &[&Term::int(32, 0)]);
    /// body.store(&handler.address(), &entry);
    /// let callee = body.load(Ty::Ptr, &entry);
    /// body.call_indirect(&handler, &callee, &[]);
    /// body.ret(None);
    /// ModuleBuilder::new().declare(&handler).define(&body).finish()?;
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn call_indirect(&mut self, like: &Header, callee: &Term, args: &[&Term]) -> Term {
        self.instruction(like.ret.clone(), like.spell_call(callee, args))
    }

    /// `ret`.
    pub fn ret(&mut self, value: Option<&Term>) {
        self.instruction(Ty::Void, value.map_or("ret void".into(), |value| format!("ret {value}")));
    }

    /// An unconditional `br`.
    pub fn br(&mut self, target: Block) {
        self.instruction(Ty::Void, format_args!("br label {target}"));
    }

    /// A conditional `br`.
    pub fn cond_br(&mut self, condition: &Term, if_true: Block, if_false: Block) {
        self.instruction(Ty::Void, format_args!("br {condition}, label {if_true}, label {if_false}"));
    }

    /// `switch`.
    pub fn switch(&mut self, value: &Term, default: Block, cases: impl IntoIterator<Item = (i128, Block)>) {
        let spell = |(case, target)| format!("\n    {} {case}, label {target}", value.ty);
        let cases: String = cases.into_iter().map(spell).collect();
        self.instruction(Ty::Void, format_args!("switch {value}, label {default} [{cases}\n  ]"));
    }

    /// `unreachable`.
    pub fn unreachable(&mut self) {
        self.instruction(Ty::Void, "unreachable");
    }
}

fn pair(lhs: &Term, rhs: &Term) -> String {
    format!("{lhs}, {}", operand_of_type(&lhs.ty, rhs))
}

/// `operand` where the syntax implies `ty`. Another type is written out, or a constant would silently take this one.
fn operand_of_type(ty: &Ty, operand: &Term) -> String {
    if operand.ty == *ty { operand.text.clone() } else { operand.to_string() }
}

impl Display for FunctionBuilder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "define {} {{", self.header)?;
        for (block, lines) in self.blocks.iter().enumerate() {
            writeln!(out, "block{block}:")?;
            lines.iter().try_for_each(|line| writeln!(out, "  {line}"))?;
        }
        out.write_str("}")
    }
}
