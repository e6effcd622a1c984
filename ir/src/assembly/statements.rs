//! Cuts GNU assembly into labels and statements.

use rustc_hash::FxHashMap;

use super::Isa;

/// An instruction or a directive.
pub(super) struct Statement<'a> {
    /// How many statements precede it.
    index: usize,
    /// In lower case, with its suffixes.
    pub mnemonic: String,
    /// In lower case.
    pub operands: String,
    /// The last operand as it was written, since symbols have case.
    pub last_operand: &'a str,
}

impl Statement<'_> {
    pub fn operand_words(&self) -> impl Iterator<Item = &str> {
        words(&self.operands)
    }
}

pub(super) struct Snippet<'a> {
    pub statements: Vec<Statement<'a>>,
    /// For each label, the statements that its first and its last definition precede.
    labels: FxHashMap<&'a str, (usize, usize)>,
}

impl<'a> Snippet<'a> {
    pub fn new(code: &'a str) -> Self {
        let (mut statements, mut labels) = (Vec::new(), FxHashMap::default());
        for mut text in code.split(['\n', ';']).map(str::trim) {
            let index = statements.len();
            while let Some((label, rest)) = text.split_once(':').filter(|(label, _)| is_symbol(label.trim_end())) {
                labels.entry(label.trim_end()).or_insert((index, index)).1 = index;
                text = rest.trim_start();
            }
            if !text.is_empty() {
                let end = text.find(|letter| !is_word_letter(letter)).filter(|&end| end > 0).unwrap_or(text.len());
                let (mnemonic, operands) = text.split_at(end);
                statements.push(Statement {
                    index,
                    mnemonic: mnemonic.to_ascii_lowercase(),
                    operands: operands.trim().to_ascii_lowercase(),
                    last_operand: operands.rsplit(',').next().unwrap_or_default().trim(),
                });
            }
        }
        Self { statements, labels }
    }

    /// Whether the last operand of `branch` is a place in this snippet, or a label of an `asm goto`.
    pub fn holds_target_of(&self, branch: &Statement<'_>) -> bool {
        let target = branch.last_operand;
        let numbered = |direction| self.labels.get(target.strip_suffix(direction).filter(|rest| is_number(rest))?);
        target == "."
            || target.strip_prefix("${").and_then(|rest| rest.strip_suffix(":l}")).is_some_and(is_number)
            || numbered('b').is_some_and(|&(first, _)| first <= branch.index)
            || numbered('f').is_some_and(|&(_, last)| last > branch.index)
            || !is_number(target) && self.labels.contains_key(target)
    }
}

fn is_word_letter(letter: char) -> bool {
    letter.is_alphanumeric() || "_.$\\".contains(letter)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn is_symbol(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_word_letter)
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_word_letter(letter)).filter(|word| !word.is_empty())
}

/// `text` with a space for each comment, unless a quotation may hide where one starts.
pub(super) fn without_comments(text: &str, isa: Isa) -> Option<String> {
    // The compiler replaces this by a number, to make labels unique.
    let text = text.replace("${:uid}", "0");
    let (mut rest, mut code) = (&*text, String::new());
    while let Some(letter) = rest.chars().next() {
        let starts_line = || code.trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|last| last == '\n');
        let is_line_comment = match isa {
            Isa::Arm => letter == '@' || rest.starts_with("//") || letter == '#' && starts_line(),
            Isa::AArch64 => rest.starts_with("//"),
            Isa::RiscV | Isa::X86 => letter == '#' || rest.starts_with("//"),
            Isa::Unknown => false,
        };
        if let Some(inside) = rest.strip_prefix("/*") {
            let (comment, after) = inside.split_once("*/")?;
            // GNU `as` ends a statement at a line break inside a comment and LLVM does not, so nothing may follow.
            let rest_of_line = after.split(['\n', ';']).next().unwrap_or_default();
            if comment.contains('\n') && !starts_line() && !rest_of_line.trim().is_empty() {
                return None;
            }
            code.push(' ');
            rest = after;
        } else if is_line_comment {
            rest = &rest[rest.find(['\n', '\r']).unwrap_or(rest.len())..];
        } else if letter == '"' || letter == '\'' {
            return None;
        } else {
            code.push(if letter == '\r' { '\n' } else { letter });
            rest = &rest[letter.len_utf8()..];
        }
    }
    Some(code)
}
