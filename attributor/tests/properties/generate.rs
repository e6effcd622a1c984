//! Makes a module from a string of choices. Any string gives valid IR, and a shorter or smaller one gives less of it.
//!
//! Every function takes two pointers and an integer, and a variadic one then gets a third pointer.
//! Every access is four bytes, which is also the size of a pointer. `fields.rs` has the statements that keep numbers and
//! function addresses in memory.

mod fields;

use std::fmt::Write;

const PREAMBLE: &str = r#"target datalayout = "e-p:32:32"
@numbers = global [4 x i32] zeroinitializer, align 8
@cell = global ptr null, align 4
@digits = constant [2 x i32] [i32 1, i32 2], align 4
@shared = global ptr null, align 4
@level = internal global i32 1, align 4
@state = internal global { i32, i32, [2 x i32] } { i32 0, i32 2, [2 x i32] zeroinitializer }, align 8
declare ptr @malloc(i32)
declare void @free(ptr captures(none))
declare i32 @opaque(ptr)
declare void @raise() noreturn
declare i32 @personality(...)
declare void @llvm.assume(i1)
declare void @llvm.va_start.p0(ptr)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
"#;

/// The decisions that shape a module or a run. When they run out, each is the first option.
pub struct Choices<'a>(pub std::slice::Iter<'a, u8>);

impl Choices<'_> {
    pub fn below(&mut self, count: usize) -> usize {
        self.0.next().map_or(0, |&byte| usize::from(byte) % count)
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }
}

/// What a caller must know of a function.
#[derive(Clone, Copy, PartialEq)]
struct Signature {
    result: &'static str,
    /// Whether the second pointer is `byval`.
    copies: bool,
    is_variadic: bool,
}

const BYVAL: &str = "byval([2 x i32]) align 4";

impl Signature {
    fn new(choice: u8) -> Self {
        Self {
            result: ["ptr", "i32"][usize::from(choice % 2)],
            copies: choice / 2 % 5 == 4,
            is_variadic: choice / 10 % 5 == 4,
        }
    }
}

/// The text of a module, with its functions in order or reversed. Each string of choices makes one function.
pub fn module(functions: &[Vec<u8>], is_reversed: bool) -> String {
    let signatures: Vec<_> = functions.iter().map(|own| Signature::new(*own.last().unwrap_or(&0))).collect();
    let function = |(index, own): (usize, &Vec<u8>)| Writer::function(index, &signatures, Choices(own.iter()));
    let mut texts: Vec<_> = functions.iter().enumerate().map(function).collect();
    if is_reversed {
        texts.reverse();
    }
    PREAMBLE.to_owned() + &fields::tables(functions) + &texts.concat()
}

/// The values that dominate the current point.
#[derive(Clone)]
struct Scope {
    pointers: Vec<String>,
    integers: Vec<String>,
}

struct Writer<'a> {
    index: usize,
    signatures: &'a [Signature],
    choices: Choices<'a>,
    text: String,
    names: u32,
    block: String,
    scope: Scope,
}

impl<'a> Writer<'a> {
    fn function(index: usize, signatures: &'a [Signature], mut choices: Choices<'a>) -> String {
        let linkage = if index == 0 { "" } else { choices.pick(&["internal", "internal", "internal", "", "", "weak"]) };
        let [first, second] =
            [(); 2].map(|()| choices.pick(&["", "", "", "", "noundef", "noundef", "nonnull", "align 8"]));
        let Signature { result, copies, is_variadic } = signatures[index];
        let (second, tail) = (if copies { BYVAL } else { second }, if is_variadic { ", ..." } else { "" });
        let scope = Scope { pointers: vec!["%b".into(), "%a".into()], integers: vec!["%n".into()] };
        let mut writer =
            Self { index, signatures, choices, text: String::new(), names: 0, block: "entry".into(), scope };
        if is_variadic && writer.choices.below(4) > 0 {
            writer.line("%list = alloca ptr, align 4\n  call void @llvm.va_start.p0(ptr %list)".into());
            writer.define("ptr", "va_arg ptr %list, ptr".into());
        }
        writer.fill_frame();
        writer.statements(2);
        writer.leave();
        format!(
            "define {linkage} {result} @f{index}(ptr {first} %a, ptr {second} %b, i32 %n{tail}) personality ptr @personality {{\n\
             entry:\n  %local = alloca [2 x i32], align 8\n  %slot = alloca ptr, align 4\n  \
             %record = alloca [2 x i32], align 8\n  %box = alloca [2 x ptr], align 8\n  store ptr %a, ptr %slot\n{}}}\n",
            writer.text
        )
    }

    fn line(&mut self, text: String) {
        _ = writeln!(self.text, "  {text}");
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn start(&mut self, block: &str) {
        _ = writeln!(self.text, "{block}:");
        self.block = block.into();
    }

    fn define(&mut self, ty: &str, text: String) -> String {
        let name = self.fresh("%v");
        self.line(format!("{name} = {text}"));
        match ty {
            "ptr" => self.scope.pointers.push(name.clone()),
            "i32" => self.scope.integers.push(name.clone()),
            _ => {}
        }
        name
    }

    /// Mostly one of the latest values.
    fn value(&mut self, ty: &str) -> String {
        let (values, others): (_, &[_]) = match ty {
            "ptr" => (&self.scope.pointers, &["%a", "%b", "%local", "%local", "@numbers", "@cell", "null"]),
            _ => (&self.scope.integers, &["0", "1", "2", "-1", "40", "2147483647", "%n", "0", "1", "poison"]),
        };
        match self.choices.below(5) {
            back @ 0..3 => values[values.len().saturating_sub(back + 1)].clone(),
            _ => self.choices.pick(others).into(),
        }
    }

    fn condition(&mut self) -> String {
        let text = match self.choices.below(5) {
            0 | 1 => format!("icmp {} ptr {}, null", self.choices.pick(&["ne", "eq"]), self.value("ptr")),
            2 => format!("icmp eq ptr {}, {}", self.value("ptr"), self.value("ptr")),
            3 if self.choices.below(2) == 1 => format!("icmp eq i32 {}, {}", self.load_field(), self.choices.below(3)),
            _ => {
                let predicate = self.choices.pick(&["sgt", "eq", "ne", "slt", "ult", "uge"]);
                format!("icmp {predicate} i32 {}, {}", self.value("i32"), self.choices.pick(&[0, 1, 2, -1]))
            }
        };
        self.define("i1", text)
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.choices.below(3 + 2 * depth as usize) {
            match self.choices.below(if depth == 0 { 15 } else { 21 }) {
                0..3 => self.call(),
                3..6 => self.compute(),
                6..10 => self.access(),
                10 => self.call_outside(),
                11..13 => self.use_field(),
                13 => self.stash(),
                14 => self.keep_callback(),
                15 => self.call_back(),
                16 => self.choose(),
                17..20 => self.branch(depth - 1),
                _ => self.repeat(depth - 1),
            }
        }
    }

    fn compute(&mut self) {
        let (pointer, integer, ty) = (self.value("ptr"), self.value("i32"), self.choices.pick(&["ptr", "i32"]));
        let (ty, text) = match self.choices.below(8) {
            0 | 1 => {
                let (flag, offset) = (self.choices.pick(&["inbounds", ""]), self.choices.pick(&[4, 0, 4, 8, -4]));
                ("ptr", format!("getelementptr {flag} i8, ptr {pointer}, i32 {offset}"))
            }
            2 => (ty, format!("select i1 {}, {ty} {}, {ty} {}", self.condition(), self.value(ty), self.value(ty))),
            3 => (ty, format!("freeze {ty} {}", self.value(ty))),
            4 => ("i32", format!("zext i1 {} to i32", self.condition())),
            5 => (
                "ptr",
                format!(
                    "getelementptr inbounds i32, ptr {}, i32 {integer}",
                    self.choices.pick(&[&*pointer, "@digits"])
                ),
            ),
            _ => {
                let op = self.choices.pick(&["sub", "add", "add nsw", "and", "or", "mul", "shl"]);
                ("i32", format!("{op} i32 {integer}, {}", self.value("i32")))
            }
        };
        self.define(ty, text);
    }

    fn access(&mut self) {
        let (pointer, stored, integer) = (self.value("ptr"), self.value("ptr"), self.value("i32"));
        let holder = self.choices.pick(&["%slot", "%slot", "@cell", &pointer]).to_owned();
        let align = self.choices.pick(&[4, 4, 4, 1, 8]);
        match self.choices.below(14) {
            0..3 => _ = self.define("i32", format!("load i32, ptr {pointer}, align {align}")),
            3..5 => self.line(format!("store i32 {integer}, ptr {pointer}, align {align}")),
            5..8 => _ = self.define("ptr", format!("load ptr, ptr {holder}, align 4")),
            8..11 => self.line(format!("store ptr {stored}, ptr {holder}, align 4")),
            11 => _ = self.define("i32", format!("load volatile i32, ptr {pointer}, align {align}")),
            12 => self.line(format!("store volatile i32 {integer}, ptr {pointer}, align {align}")),
            _ => self.line(format!("store atomic i32 {integer}, ptr {pointer} seq_cst, align 4")),
        }
    }

    fn call_outside(&mut self) {
        let pointer = self.value("ptr");
        match self.choices.below(6) {
            5 => {
                let condition = self.condition();
                self.line(format!("call void @llvm.assume(i1 {condition})"));
            }
            0 | 1 => _ = self.define("ptr", "call ptr @malloc(i32 8)".into()),
            2 => self.line(format!("call void @free(ptr {pointer})")),
            _ => {
                let operand = self.operand();
                self.invoke("i32", format!("@opaque(ptr {operand})"));
            }
        }
    }

    /// Mostly a later function, so that most recursion ends.
    fn callee(&mut self) -> Option<usize> {
        let count = self.signatures.len();
        match self.choices.below(6) {
            0 => Some(self.choices.below(count)),
            _ if self.index + 1 == count => None,
            _ => Some(self.index + 1 + self.choices.below(count - self.index - 1)),
        }
    }

    fn call(&mut self) {
        let Some(callee) = self.callee() else { return self.access() };
        let (other, mut target) = (self.choices.below(8 * self.signatures.len()), format!("@f{callee}"));
        if self.signatures.get(other) == Some(&self.signatures[callee]) {
            let condition = self.condition();
            target = self.define("", format!("select i1 {condition}, ptr {target}, ptr @f{other}"));
        }
        self.call_as(self.signatures[callee], &target);
    }

    fn call_as(&mut self, Signature { result, copies, is_variadic }: Signature, target: &str) {
        let copied = if copies { BYVAL } else { "" };
        let operands = format!("ptr {}, ptr {copied} {}, i32 {}", self.operand(), self.value("ptr"), self.value("i32"));
        let call = match is_variadic {
            true => format!("(ptr, ptr, i32, ...) {target}({operands}, ptr {})", self.operand()),
            false => format!("{target}({operands})"),
        };
        self.invoke(result, call);
    }

    fn invoke(&mut self, ty: &str, call: String) {
        if self.choices.below(5) < 4 {
            self.define(ty, format!("call {ty} {call}"));
            return;
        }
        let (normal, pad, before) = (self.fresh("normal"), self.fresh("pad"), self.scope.clone());
        self.define(ty, format!("invoke {ty} {call} to label %{normal} unwind label %{pad}"));
        let after = std::mem::replace(&mut self.scope, before);
        self.start(&pad);
        let clause = self.choices.pick(&["catch ptr null", "cleanup"]);
        let exception = self.define("", format!("landingpad {{ ptr, i32 }} {clause}"));
        self.statements(0);
        if clause == "cleanup" {
            self.line(format!("resume {{ ptr, i32 }} {exception}"))
        } else {
            self.leave()
        }
        self.scope = after;
        self.start(&normal);
    }

    fn leave(&mut self) {
        let ty = self.signatures[self.index].result;
        match self.choices.below(16) {
            14 => self.line("call void @raise()\n  unreachable".into()),
            15 => self.line("unreachable".into()),
            _ => {
                let value = self.value(ty);
                self.line(format!("ret {ty} {value}"));
            }
        }
    }

    fn branch(&mut self, depth: u32) {
        let (condition, before, ty) = (self.condition(), self.scope.clone(), self.choices.pick(&["ptr", "i32"]));
        let (arms, join) = ([self.fresh("then"), self.fresh("else")], self.fresh("join"));
        self.line(format!("br i1 {condition}, label %{}, label %{}", arms[0], arms[1]));
        let mut incomings = Vec::new();
        for (number, arm) in arms.iter().enumerate() {
            self.start(arm);
            self.statements(depth);
            if number == 0 && self.choices.below(3) == 2 {
                self.leave();
            } else {
                incomings.push(format!("[ {}, %{} ]", self.value(ty), self.block));
                self.line(format!("br label %{join}"));
            }
            self.scope = before.clone();
        }
        self.start(&join);
        self.define(ty, format!("phi {ty} {}", incomings.join(", ")));
    }

    /// A `switch` whose cases and default all lead on.
    fn choose(&mut self) {
        let (value, before) = (self.value("i32"), self.scope.clone());
        let [first, second, default, join] = ["case", "case", "default", "join"].map(|stem| self.fresh(stem));
        let [low, high] = self.choices.pick(&[[0, 1], [0, 2], [1, 40]]);
        self.line(format!(
            "switch i32 {value}, label %{default} [ i32 {low}, label %{first}  i32 {high}, label %{second} ]"
        ));
        for arm in [first, second, default] {
            self.start(&arm);
            self.statements(0);
            self.line(format!("br label %{join}"));
            self.scope = before.clone();
        }
        self.start(&join);
    }

    /// A loop that carries a value, with an 8-bit counter that may skip its bound.
    fn repeat(&mut self, depth: u32) {
        let [header, latch, exit, next, carried] =
            ["header", "latch", "exit", "%next", "%carried"].map(|stem| self.fresh(stem));
        let ty = self.choices.pick(&["ptr", "i32"]);
        let (first, entry) = (self.value(ty), self.block.clone());
        self.line(format!("br label %{header}"));
        self.start(&header);
        let counter = self.define("", format!("phi i8 [ 0, %{entry} ], [ {next}, %{latch} ]"));
        self.define(ty, format!("phi {ty} [ {first}, %{entry} ], [ {carried}, %{latch} ]"));
        self.statements(depth);
        self.line(format!("br label %{latch}"));
        self.start(&latch);
        let (value, step) = (self.value(ty), self.choices.pick(&[1, 1, 1, 3, 2]));
        self.line(format!("{carried} = select i1 true, {ty} {value}, {ty} {value}"));
        self.line(format!("{next} = add i8 {counter}, {step}"));
        let is_done = self.define("", format!("icmp eq i8 {next}, 3"));
        self.line(format!("br i1 {is_done}, label %{exit}, label %{header}"));
        self.start(&exit);
    }
}
