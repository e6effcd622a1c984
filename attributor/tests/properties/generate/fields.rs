//! The statements that keep numbers, pointers and function addresses in memory: in variables, fields and arrays, on the
//! stack and the heap, in copies and as integers.
//!
//! The objects here are seldom used as ordinary pointers, so that inference often sees all that is done to them.

use super::Writer;

const MEMCPY: &str = "call void @llvm.memcpy.p0.p0.i32";
const MEMSET: &str = "call void @llvm.memset.p0.i32";

/// The variables that start out with function addresses. Mostly they have none, since those functions' callers are hidden.
pub(super) fn tables(functions: &[Vec<u8>]) -> String {
    let entry = |position: usize| {
        let choice = usize::from(*functions[0].iter().rev().nth(position).unwrap_or(&0));
        if choice % 4 == 3 {
            format!("ptr @f{}", functions.len() - 1 - choice / 4 % 2 % functions.len())
        } else {
            "ptr null".into()
        }
    };
    format!(
        "@hooks = internal global [2 x ptr] [{}, ptr null], align 8\n@table = internal constant [2 x ptr] [{}, {}], align 8\n",
        entry(1),
        entry(2),
        entry(3)
    )
}

impl Writer<'_> {
    /// Mostly gives `%record` and `%box` their first contents.
    pub(super) fn fill_frame(&mut self) {
        match self.choices.below(5) {
            0 => self.line(format!("{MEMSET}(ptr %record, i8 0, i32 8, i1 false)")),
            1 => self.line(format!("{MEMCPY}(ptr %record, ptr @digits, i32 8, i1 false)")),
            2 | 3 => {
                let (first, second) = (self.value("i32"), self.element("%record", "1"));
                self.line(format!("store i32 {first}, ptr %record\n  store i32 1, ptr {second}"));
            }
            _ => {}
        }
        self.line(format!("{MEMSET}(ptr %box, i8 0, i32 8, i1 false)"));
    }

    /// A pointer to hand to a callee.
    pub(super) fn operand(&mut self) -> String {
        match self.choices.below(12) {
            7 | 8 => "%record".into(),
            9 => "%box".into(),
            10 => self.choices.pick(&["@state", "@level", "@hooks", "@digits", "@table"]).into(),
            11 if let Some(callee) = self.callee() => format!("@f{callee}"),
            _ => self.value("ptr"),
        }
    }

    fn element(&mut self, array: &str, index: &str) -> String {
        self.define("", format!("getelementptr inbounds [2 x i32], ptr {array}, i32 0, i32 {index}"))
    }

    /// The first or second word of `object`, or either.
    fn word_of(&mut self, object: &str) -> String {
        match self.choices.below(5) {
            0 | 1 => object.into(),
            2 | 3 => self.element(object, "1"),
            _ => {
                let integer = self.value("i32");
                let index = self.define("", format!("and i32 {integer}, 1"));
                self.element(object, &index)
            }
        }
    }

    fn field(&mut self) -> String {
        match self.choices.pick(&["@level", "@state", "%record", "%a", "%a", "getelementptr (i8, ptr @state, i32 8)"]) {
            "@level" => "@level".into(),
            object => self.word_of(object),
        }
    }

    pub(super) fn load_field(&mut self) -> String {
        let field = self.field();
        self.define("i32", format!("load i32, ptr {field}"))
    }

    pub(super) fn use_field(&mut self) {
        match self.choices.below(8) {
            0..3 => _ = self.load_field(),
            3..7 => {
                let (field, any) = (self.field(), self.value("i32"));
                let value = self.choices.pick(&["0", "1", "2", &any]).to_owned();
                self.line(format!("store i32 {value}, ptr {field}"));
            }
            _ => {
                let [to, from] =
                    [["%record", "@state", "%a"], ["@digits", "%b", "@state"]].map(|all| self.choices.pick(&all));
                match self.choices.below(3) {
                    0 => self.line(format!("{MEMSET}(ptr {to}, i8 0, i32 4, i1 false)")),
                    words => self.line(format!("{MEMCPY}(ptr {to}, ptr {from}, i32 {}, i1 false)", 4 * words)),
                }
            }
        }
    }

    /// Keeps an ordinary pointer in the frame or in a private variable, or takes one from there or from a caller's.
    pub(super) fn stash(&mut self) {
        let (pointer, object) = (self.value("ptr"), self.choices.pick(&["%box", "%box", "%box", "@hooks", "%a"]));
        let word = self.word_of(object);
        match self.choices.below(2) {
            0 => self.line(format!("store ptr {pointer}, ptr {word}")),
            _ => _ = self.define("ptr", format!("load ptr, ptr {word}")),
        }
    }

    /// An object of two words that may hold function addresses.
    fn holder(&mut self) -> String {
        match self.choices.pick(&["%box", "@hooks", "%box", "@hooks", "%a", "%b", "heap"]) {
            "heap" => {
                let fresh = self.define("ptr", "call ptr @malloc(i32 8)".into());
                self.line(format!("{MEMSET}(ptr {fresh}, i8 0, i32 8, i1 false)"));
                fresh
            }
            object => object.into(),
        }
    }

    fn word_for_callback(&mut self, holder: &str) -> String {
        if self.choices.below(8) == 7 { "@shared".into() } else { self.word_of(holder) }
    }

    pub(super) fn keep_callback(&mut self) {
        let holder = self.holder();
        self.keep_callback_in(&holder);
    }

    /// Returns the function whose address it stores, and where.
    fn keep_callback_in(&mut self, holder: &str) -> Option<(usize, String)> {
        let (callee, word) = (self.callee()?, self.word_for_callback(holder));
        if self.choices.below(4) == 3 {
            let address = self.define("", format!("ptrtoint ptr @f{callee} to i32"));
            let hidden = self.define("", format!("add i32 {address}, 0"));
            self.line(format!("store i32 {hidden}, ptr {word}"));
        } else {
            self.line(format!("store ptr @f{callee}, ptr {word}"));
        }
        Some((callee, word))
    }

    /// Calls a function that is loaded from memory, perhaps just after it was put there, unless it is null.
    pub(super) fn call_back(&mut self) {
        let mut holder = if self.choices.below(6) == 5 { "@table".into() } else { self.holder() };
        let mut kept =
            if holder == "@table" || self.choices.below(3) == 2 { None } else { self.keep_callback_in(&holder) };
        let signature =
            kept.as_ref().map_or(self.signatures[self.signatures.len() - 1], |kept| self.signatures[kept.0]);
        self.statements(0);
        if self.choices.below(4) == 3 {
            let copy = self.holder();
            self.line(format!("{MEMCPY}(ptr {copy}, ptr {holder}, i32 8, i1 false)"));
            (holder, kept) = (copy, None);
        }
        let word = kept.map_or_else(|| self.word_for_callback(&holder), |kept| kept.1);
        let target = match self.choices.below(8) {
            4..7 => {
                let address = self.define("", format!("load i32, ptr {word}"));
                self.define("", format!("inttoptr i32 {address} to ptr"))
            }
            7 => "%a".into(),
            _ => self.define("", format!("load ptr, ptr {word}")),
        };
        let (is_set, before) = (self.define("", format!("icmp ne ptr {target}, null")), self.scope.clone());
        let [set, join] = ["set", "join"].map(|stem| self.fresh(stem));
        self.line(format!("br i1 {is_set}, label %{set}, label %{join}"));
        self.start(&set);
        self.call_as(signature, &target);
        self.line(format!("br label %{join}"));
        self.scope = before;
        self.start(&join);
    }
}
