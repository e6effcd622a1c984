//! Writes a random function `void (ptr %in, ptr %out)`. Each side has eight slots of 32 bytes.

use std::fmt::{self, Display, Write};

use fastrand::Rng;

/// Which types a function computes in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Profile {
    /// The only inputs are two i8.
    Narrow,
    Wide,
    Float,
    Vector,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Type {
    is_float: bool,
    bits: u32,
    /// 1 for a scalar.
    lanes: u32,
}

impl Type {
    fn integer(self, bits: u32) -> Type {
        Type { is_float: false, bits, ..self }
    }

    fn lane(self) -> Type {
        Type { lanes: 1, ..self }
    }

    fn constant(self, value: impl Display) -> String {
        if self.lanes == 1 { value.to_string() } else { format!("splat ({} {value})", self.lane()) }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Type { lanes: lanes @ 2.., .. } => write!(out, "<{lanes} x {}>", self.lane()),
            Type { is_float: true, bits, .. } => out.write_str(if bits == 32 { "float" } else { "double" }),
            Type { bits, .. } => write!(out, "i{bits}"),
        }
    }
}

pub struct Generator {
    dice: Rng,
    profile: Profile,
    types: Vec<Type>,
    /// The values that dominate the next instruction.
    values: Vec<(Type, String)>,
    text: String,
    names: usize,
    block: String,
}

/// Appends an instruction, and evaluates to the name of its result.
macro_rules! emit {
    ($generator:expr, $($format:tt)*) => {{
        let instruction = format!($($format)*);
        $generator.define(&instruction)
    }};
}

impl Generator {
    pub fn new(profile: Profile, seed: u64) -> Generator {
        let mut dice = Rng::with_seed(seed);
        let widths: &[u32] = match profile {
            Profile::Narrow => &[8, 8, 8, 16, 16, 32, 1, 5],
            Profile::Wide => &[1, 3, 8, 16, 24, 31, 32, 32, 32, 32, 33, 48, 64, 64, 64, 65, 96, 128, 128],
            Profile::Float => &[8, 16, 32, 32, 64, 64],
            Profile::Vector => &[8, 16, 32, 32, 64],
        };
        let lanes = if profile == Profile::Vector { dice.u32(2..=4) } else { 1 };
        let mut types: Vec<_> =
            (0..3).map(|_| Type { is_float: false, bits: *dice.choice(widths).unwrap(), lanes }).collect();
        if profile == Profile::Float || (profile == Profile::Vector && dice.bool()) {
            types.extend([32, 64].map(|bits| Type { is_float: true, bits, lanes }));
        }
        Generator { dice, profile, types, values: Vec::new(), text: String::new(), names: 0, block: "entry".into() }
    }

    pub fn function(mut self, name: &str) -> String {
        for slot in 0..if self.profile == Profile::Narrow { 2 } else { 8 } {
            let ty = if self.profile == Profile::Narrow { self.types[0].integer(8) } else { self.any_type() };
            let (address, whole) = (self.slot("in", slot), Type { bits: ty.bits.next_multiple_of(8), ..ty });
            let loaded = emit!(self, "load {whole}, ptr {address}, align {}", self.pick(&[1, 4, 8]));
            let value = self.convert(whole, loaded, ty);
            self.values.push((ty, value));
        }
        let len = self.pick(&[2, 6, 20]);
        self.statements(len, 2);
        for slot in 0..8 {
            let (ty, mut value) = self.values[self.values.len().saturating_sub(1 + slot * slot / 3)].clone();
            if ty.is_float {
                // Which NaN comes out of an operation is not defined.
                let is_nan = emit!(self, "fcmp uno {ty} {value}, {value}");
                value = emit!(self, "select {} {is_nan}, {ty} {}, {ty} {value}", ty.integer(1), ty.constant("7.5"));
            }
            let whole = Type { bits: ty.bits.next_multiple_of(8), ..ty };
            let (value, address) = (self.convert(ty, value, whole), self.slot("out", slot));
            writeln!(self.text, "  store {whole} {value}, ptr {address}, align 4").unwrap();
        }
        let goal = self.pick(&["", "optsize", "minsize optsize"]);
        format!("define void @{name}(ptr %in, ptr %out) nounwind {goal} {{\nentry:\n{}  ret void\n}}\n", self.text)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.dice.usize(..choices.len())]
    }

    fn pick_word(&mut self, words: &'static str) -> &'static str {
        self.pick(&words.split(' ').collect::<Vec<_>>())
    }

    fn any_type(&mut self) -> Type {
        self.types[self.dice.usize(..self.types.len())]
    }

    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn define(&mut self, instruction: &str) -> String {
        let name = format!("%{}", self.fresh());
        writeln!(self.text, "  {name} = {instruction}").unwrap();
        name
    }

    fn slot(&mut self, side: &str, index: usize) -> String {
        emit!(self, "getelementptr inbounds i8, ptr %{side}, i32 {}", 32 * index)
    }

    /// Ends the current block with `terminator`, and starts `block`.
    fn enter(&mut self, terminator: &str, block: &str) {
        writeln!(self.text, "  {terminator}\n{block}:").unwrap();
        self.block = block.into();
    }

    fn number(&mut self, ty: Type) -> i128 {
        let power = 1i128 << self.dice.u32(..ty.bits);
        let choices = [
            power,
            power.wrapping_sub(1),
            power.wrapping_neg(),
            self.dice.i128(-3..12),
            self.dice.i128(..) >> self.dice.u32(..128),
        ];
        self.pick(&choices) << (128 - ty.bits) >> (128 - ty.bits)
    }

    fn value(&mut self, ty: Type) -> String {
        let reach = self.pick(&[2, 4, usize::MAX]).min(self.values.len());
        let (from, value) = self.values[self.values.len() - 1 - self.dice.usize(..reach)].clone();
        self.convert(from, value, ty)
    }

    fn operand(&mut self, ty: Type) -> String {
        match (self.dice.u8(..3), ty.is_float) {
            (0, true) => ty.constant(self.pick_word("0.0 -0.0 1.0 2.0 -0.5 31.0 1000.125 4294967296.0")),
            (0, false) => ty.constant(self.number(ty)),
            _ => self.value(ty),
        }
    }

    fn convert(&mut self, from: Type, value: String, to: Type) -> String {
        let cast = match (from.is_float, to.is_float) {
            _ if from == to => return value,
            (false, false) if to.bits < from.bits => "trunc",
            (false, false) => self.pick_word("zext sext"),
            (true, true) if to.bits < from.bits => "fptrunc",
            (true, true) => "fpext",
            (false, true) if from.bits == to.bits && self.dice.u8(..4) == 0 => "bitcast",
            (false, true) => self.pick_word("uitofp sitofp"),
            (true, false) if self.dice.bool() => {
                return emit!(self, "call {to} @llvm.fpto{}i.sat({from} {value})", self.pick_word("s u"));
            }
            (true, false) => {
                let (cast, low) = self.pick(&[("fptosi", -0.5), ("fptoui", 0.0)]);
                let [low, high] =
                    [low, low + 0.75].map(|share: f64| format!("{:.3}", share * 2f64.powi(to.bits as i32)));
                let above = emit!(self, "fcmp oge {from} {value}, {}", from.constant(low));
                let below = emit!(self, "fcmp ole {from} {value}, {}", from.constant(high));
                let fits = emit!(self, "and {} {above}, {below}", from.integer(1));
                let safe = emit!(self, "select {} {fits}, {from} {value}, {from} zeroinitializer", from.integer(1));
                return emit!(self, "{cast} {from} {safe} to {to}");
            }
        };
        emit!(self, "{cast} {from} {value} to {to}")
    }

    /// An i1 for each lane.
    fn comparison(&mut self) -> String {
        let ty = self.any_type();
        let (lhs, rhs) = (self.value(ty), self.operand(ty));
        if ty.is_float {
            emit!(
                self,
                "fcmp {} {ty} {lhs}, {rhs}",
                self.pick_word("oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno")
            )
        } else {
            emit!(self, "icmp {} {ty} {lhs}, {rhs}", self.pick_word("eq ne ugt uge ult ule sgt sge slt sle"))
        }
    }

    fn statements(&mut self, count: usize, depth: u32) {
        for _ in 0..count {
            let ty = self.any_type();
            let value = match self.dice.u8(..16) {
                0 if depth > 0 => self.switch(ty, depth - 1),
                1 if depth > 0 => self.repeat(ty, depth - 1),
                2 | 3 => {
                    let (mut condition, flag) = (self.comparison(), ty.integer(1));
                    if self.dice.u8(..3) == 0 {
                        condition =
                            emit!(self, "{} {flag} {condition}, {}", self.pick_word("and or xor"), self.comparison());
                    }
                    emit!(self, "select {flag} {condition}, {ty} {}, {ty} {}", self.operand(ty), self.operand(ty))
                }
                4 if !ty.is_float => {
                    let condition = self.comparison();
                    self.convert(ty.integer(1), condition, ty)
                }
                5 | 6 if ty.lanes > 1 => self.lanes(ty),
                _ if ty.is_float => self.float(ty),
                _ => self.integer(ty),
            };
            self.values.push((ty, value));
        }
    }

    fn switch(&mut self, ty: Type, depth: u32) -> String {
        let (join, selector_type) = (self.fresh(), self.types[0]);
        let arms: Vec<_> = (0..self.pick(&[2, 2, 2, 3, 7])).map(|_| self.fresh()).collect();
        let mut terminator = if arms.len() == 2 || selector_type.bits < 4 || ty.lanes > 1 {
            let mut condition = self.comparison();
            if ty.lanes > 1 {
                condition = emit!(self, "extractelement {} {condition}, i32 1", ty.integer(1));
            }
            format!("br i1 {condition}, label %{}, label %{}", arms[0], arms[1])
        } else {
            let (first, step) = (self.number(selector_type), self.pick(&[1i128, 1, 3, 37]));
            let wrap = |number: i128| number << (128 - selector_type.bits) >> (128 - selector_type.bits);
            let case = |(index, arm): (i128, _)| {
                format!("{selector_type} {}, label %{arm} ", wrap(first.wrapping_add(step * index)))
            };
            let cases: String = (0..).zip(&arms[1..]).map(case).collect();
            format!("switch {selector_type} {}, label %{} [ {cases}]", self.value(selector_type), arms[0])
        };
        let (visible, mut incoming) = (self.values.len(), Vec::new());
        for arm in &arms {
            self.enter(&terminator, arm);
            let count = self.dice.usize(..3);
            self.statements(count, depth);
            incoming.push(format!("[ {}, %{} ]", self.operand(ty), self.block));
            self.values.truncate(visible);
            terminator = format!("br label %{join}");
        }
        self.enter(&terminator, &join);
        emit!(self, "phi {ty} {}", incoming.join(", "))
    }

    /// A loop of three rounds, whose two values change places.
    fn repeat(&mut self, ty: Type, depth: u32) -> String {
        let [head, latch, exit, next, counted] = [(); 5].map(|()| self.fresh());
        let (first, second, before) = (self.value(ty), self.operand(ty), self.block.clone());
        self.enter(&format!("br label %{head}"), &head);
        let counter = emit!(self, "phi i32 [ 0, %{before} ], [ %{counted}, %{latch} ]");
        let first = emit!(self, "phi {ty} [ {first}, %{before} ], [ %{next}, %{latch} ]");
        let second = emit!(self, "phi {ty} [ {second}, %{before} ], [ {first}, %{latch} ]");
        self.values.extend([(ty, first), (ty, second.clone())]);
        self.statements(3, depth);
        let result = self.value(ty);
        self.enter(&format!("br label %{latch}"), &latch);
        writeln!(self.text, "  %{next} = freeze {ty} {result}\n  %{counted} = add i32 {counter}, 1").unwrap();
        let is_last = emit!(self, "icmp eq i32 %{counted}, 3");
        self.enter(&format!("br i1 {is_last}, label %{exit}, label %{head}"), &exit);
        second
    }

    fn integer(&mut self, ty: Type) -> String {
        let (lhs, rhs, flag) = (self.value(ty), self.operand(ty), ty.integer(1));
        let is_small = ty.bits <= 64;
        match self.dice.u8(..20) {
            0..3 => {
                let amount = match self.dice.u8(..3) {
                    0 if ty.bits > 1 => emit!(self, "and {ty} {rhs}, {}", ty.constant((1 << ty.bits.ilog2()) - 1)),
                    _ => ty.constant(self.dice.u32(..ty.bits)),
                };
                emit!(self, "{} {ty} {lhs}, {amount}", self.pick_word("shl lshr ashr"))
            }
            3 | 4 if ty.bits > 2 => {
                let divisor = if rhs.starts_with('%') {
                    let raised = emit!(self, "add {ty} {rhs}, {}", ty.constant(1));
                    let is_safe = emit!(self, "icmp ugt {ty} {raised}, {}", ty.constant(1));
                    emit!(self, "select {flag} {is_safe}, {ty} {rhs}, {ty} {}", ty.constant(3))
                } else {
                    ty.constant(Some(self.number(ty)).filter(|number| ![0, -1].contains(number)).unwrap_or(3))
                };
                emit!(self, "{} {ty} {lhs}, {divisor}", self.pick_word("udiv sdiv urem srem"))
            }
            5 | 6 => {
                let name = self.pick_word("umin umax smin smax uadd.sat usub.sat sadd.sat ssub.sat");
                emit!(self, "call {ty} @llvm.{name}({ty} {lhs}, {ty} {rhs})")
            }
            7 => emit!(self, "call {ty} @llvm.{}({ty} {lhs}, i1 false)", self.pick_word("ctlz cttz abs")),
            8 => {
                let name = self.pick_word(if ty.bits.is_multiple_of(16) {
                    "bswap ctpop bitreverse"
                } else {
                    "ctpop bitreverse"
                });
                emit!(self, "call {ty} @llvm.{name}({ty} {lhs})")
            }
            9 => emit!(
                self,
                "call {ty} @llvm.{}({ty} {lhs}, {ty} {}, {ty} {rhs})",
                self.pick_word("fshl fshr"),
                self.value(ty)
            ),
            10 | 11 => {
                let name =
                    self.pick_word(if is_small { "uadd sadd usub ssub umul smul" } else { "uadd sadd usub ssub umul" });
                let pair = emit!(self, "call {{ {ty}, {flag} }} @llvm.{name}.with.overflow({ty} {lhs}, {ty} {rhs})");
                let overflow = emit!(self, "extractvalue {{ {ty}, {flag} }} {pair}, 1");
                self.values.push((flag, overflow));
                emit!(self, "extractvalue {{ {ty}, {flag} }} {pair}, 0")
            }
            12 if ty.bits > 1 => emit!(self, "call {ty} @llvm.{}({ty} {lhs}, {ty} {rhs})", self.pick_word("ucmp scmp")),
            13 if matches!((ty.bits, ty.lanes), (8 | 16, 1)) => {
                let (name, extension) = self.pick(&[("unsigned", "zeroext"), ("signed", "signext")]);
                emit!(self, "call {extension} {ty} @{name}.{ty}({ty} {extension} {lhs})")
            }
            14 if ty.bits > 2 => {
                // Halves cannot overflow.
                let (shift, promise) = self.pick(&[("lshr", "nuw"), ("ashr", "nsw")]);
                let [lhs, rhs] = [lhs, rhs].map(|value| emit!(self, "{shift} {ty} {value}, {}", ty.constant(1)));
                emit!(self, "add {promise} {ty} {lhs}, {rhs}")
            }
            15 => emit!(self, "sub {ty} {rhs}, {lhs}"),
            _ => emit!(self, "{} {ty} {lhs}, {rhs}", self.pick_word("add add sub mul and and or xor")),
        }
    }

    fn float(&mut self, ty: Type) -> String {
        let (lhs, rhs, flag) = (self.value(ty), self.operand(ty), ty.integer(1));
        match self.dice.u8(..10) {
            0 => emit!(self, "fneg {ty} {lhs}"),
            // Not `trunc`, which picolibc 1.8 gets wrong for some huge doubles.
            1 => emit!(self, "call {ty} @llvm.{}({ty} {lhs})", self.pick_word("fabs sqrt floor ceil round rint")),
            2 => {
                let is_nan = emit!(self, "fcmp uno {ty} {rhs}, {rhs}");
                let sign = emit!(self, "select {flag} {is_nan}, {ty} zeroinitializer, {ty} {rhs}");
                emit!(self, "call {ty} @llvm.copysign({ty} {lhs}, {ty} {sign})")
            }
            3 if ty.lanes == 1 => {
                emit!(self, "call {ty} @llvm.{}({ty} {lhs}, {ty} {rhs})", self.pick_word("minimum maximum"))
            }
            4 => {
                // Tests that treat all NaNs alike.
                let classes = self.dice.u32(..256) << 2 | self.pick(&[0, 3]);
                let is_member = emit!(self, "call {flag} @llvm.is.fpclass({ty} {lhs}, i32 {classes})");
                emit!(self, "select {flag} {is_member}, {ty} {lhs}, {ty} {rhs}")
            }
            _ => emit!(self, "{} {ty} {lhs}, {rhs}", self.pick_word("fadd fadd fsub fsub fmul fmul fdiv")),
        }
    }

    fn lanes(&mut self, ty: Type) -> String {
        let (lhs, rhs, lane) = (self.value(ty), self.operand(ty), ty.lane());
        if self.dice.bool() {
            let mask: Vec<_> = (0..ty.lanes).map(|_| format!("i32 {}", self.dice.u32(..2 * ty.lanes))).collect();
            return emit!(self, "shufflevector {ty} {lhs}, {ty} {rhs}, {} <{}>", ty.integer(32), mask.join(", "));
        }
        let byte = emit!(self, "load i8, ptr %in");
        let index = emit!(self, "urem i8 {byte}, {}", ty.lanes);
        let element = if ty.is_float || self.dice.bool() {
            emit!(self, "extractelement {ty} {lhs}, i8 {index}")
        } else {
            emit!(
                self,
                "call {lane} @llvm.vector.reduce.{}({ty} {lhs})",
                self.pick_word("add mul and or xor smax umin")
            )
        };
        let index = if self.dice.bool() { index } else { self.dice.u32(..ty.lanes).to_string() };
        emit!(self, "insertelement {ty} {rhs}, {lane} {element}, i8 {index}")
    }
}
