//! A buffer of assembly.

use std::fmt::{self, Display};
use std::io::Write;

use attributor_ir::GlobalId;

use super::chunk::Relocation;
use crate::mir::Symbol;

/// Appends one indented line.
macro_rules! directive {
    ($out:expr, $($format:tt)*) => {
        $out.line(format_args!("\t{}", format_args!($($format)*)))
    };
}
pub(super) use directive;

/// Lines of assembly, and the symbols that they use.
#[derive(Default)]
pub struct Text {
    pub bytes: Vec<u8>,
    /// Each symbol, and whether an operator follows it there.
    pub mentions: Vec<(Symbol, bool)>,
    /// Where each function's text starts and where the last ends, to trace an assembler's complaint back.
    pub owners: Vec<(usize, Option<GlobalId>)>,
}

impl Text {
    pub fn line(&mut self, line: impl Display) {
        writeln!(self.bytes, "{line}").expect("a vector takes any amount");
    }

    pub fn label(&mut self, name: impl Display) {
        self.line(format_args!("{name}:"));
    }

    pub fn comment(&mut self, text: &str) {
        text.split(['\n', '\r']).for_each(|line| self.line(format_args!("@ {line}")));
    }

    pub fn verbatim(&mut self, source: &[u8]) {
        self.bytes.push(b'\t');
        self.bytes.extend_from_slice(source);
        self.bytes.push(b'\n');
    }

    pub fn mention(&mut self, symbol: Symbol) {
        self.mentions.push((symbol, false));
    }

    pub fn mention_with(&mut self, symbol: Symbol, relocation: Relocation) {
        self.mentions.push((symbol, !relocation.operator().is_empty()));
    }

    pub fn append(&mut self, other: &Text) {
        self.bytes.extend_from_slice(&other.bytes);
        self.mentions.extend_from_slice(&other.mentions);
    }

    /// Appends directives that assemble to `bytes`.
    pub fn data(&mut self, mut bytes: &[u8]) {
        const LINE: usize = 64;
        while !bytes.is_empty() {
            let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
            if zeros >= 8 || zeros == bytes.len() {
                directive!(self, ".zero\t{zeros}");
                bytes = &bytes[zeros..];
            } else {
                let (line, rest) = bytes.split_at(bytes.len().min(LINE));
                directive!(self, ".ascii\t{}", quoted(line));
                bytes = rest;
            }
        }
    }
}

/// `bytes` as a string literal.
pub fn quoted(bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |out| {
        out.write_str("\"")?;
        for &byte in bytes {
            match byte {
                b'"' | b'\\' => write!(out, "\\{}", char::from(byte))?,
                b' '..=b'~' => char::from(byte).fmt(out)?,
                _ => write!(out, "\\{byte:03o}")?,
            }
        }
        out.write_str("\"")
    })
}
