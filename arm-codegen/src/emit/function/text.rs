//! Writes a laid-out function's instructions and literals as assembly.
//!
//! Branches and literal loads state their width, so the assembler arrives at the same layout.

use std::fmt::Display;

use attributor_ir::Module;

use super::binary::scale;
use super::{BranchForm, Layout, Literal, Piece, TableForm, Test};
use crate::emit::names;
use crate::emit::text::{Text, directive};
use crate::encode::{Syntax, branch};
use crate::mir::{Class, Cond, Label, Reg, Shift, Symbol, TableId};
use crate::plan::sections::Sections;
use crate::target::{Isa, Target};

/// The label after a branch that is skipped. Numbers may repeat, and inline assembly keeps to small ones.
const SKIP: u32 = 70_000;

impl Layout {
    fn label_name(&self, label: Label) -> impl Display {
        names::label(self.listing.routine(), label)
    }

    /// Calls `mark` before each instruction of the listing, with its position.
    pub fn print(
        &self,
        module: &Module,
        target: &Target,
        sections: &Sections,
        out: &mut Text,
        mut mark: impl FnMut(usize, &mut Text),
    ) {
        for &(block, label) in &self.listing.address_taken {
            let name = names::symbol(module, Symbol::Block(self.function(), block));
            directive!(out, ".set\t{name}, {}", self.label_name(label));
        }
        let mut starts = self.starts.iter().enumerate().peekable();
        for (index, piece) in (0..).zip(&self.pieces) {
            while let Some((position, _)) = starts.next_if(|start| *start.1 == index) {
                mark(position, out);
            }
            self.print_piece(piece, module, target, sections, out);
        }
        if self.has_inline_asm {
            directive!(out, ".ltorg");
        }
    }

    fn print_piece(&self, piece: &Piece, module: &Module, target: &Target, sections: &Sections, out: &mut Text) {
        match *piece {
            Piece::Plain(inst, _) => directive!(out, "{}", Syntax((inst, self.isa()))),
            Piece::FloatFlags(cond) => directive!(out, "vmrs{}\tAPSR_nzcv, fpscr", Syntax(cond)),
            Piece::It(block) => directive!(out, "{}", Syntax(block)),
            Piece::Label(label) | Piece::Anchor(label) => out.label(self.label_name(label)),
            Piece::Branch { test, target, form } => self.print_branch(test, target, form, out),
            Piece::Call { cond, callee, links } => {
                let (name, width) = if links { ("bl", "") } else { ("b", self.width(false)) };
                let (cond, symbol) = (Syntax(cond), names::symbol(module, callee));
                out.mention(callee);
                match callee {
                    // An assembler leaves every branch to a global symbol to the linker.
                    Symbol::Global(callee)
                        if sections.resolves_branch(self.function(), callee) && !module[callee].linkage.is_local() =>
                    {
                        directive!(out, "{name}{cond}{width}\t{}\t@ {symbol}", names::start(callee));
                    }
                    _ => directive!(out, "{name}{cond}{width}\t{symbol}"),
                }
            }
            Piece::LoadLiteral { cond, dst, literal, is_narrow } => {
                let (name, width) =
                    if dst.class() == Class::Core { ("ldr", self.width(is_narrow)) } else { ("vldr", "") };
                directive!(out, "{name}{}{width}\t{dst}, {}", Syntax(cond), self.label_name(literal));
            }
            Piece::Table { index, table, form, escape, .. } => self.print_table(index, table, form, escape, out),
            Piece::Align => directive!(out, ".p2align\t2"),
            Piece::Literal(Literal::Word(bits)) => directive!(out, ".word\t{bits:#x}"),
            Piece::Literal(Literal::Double([low, high])) => directive!(out, ".word\t{low:#x}, {high:#x}"),
            Piece::Literal(Literal::Symbol { symbol, addend, relocation, anchor }) => {
                out.mention_with(symbol, relocation);
                let value = names::value(module, target, symbol, relocation, addend);
                let bias = branch::pc_bias(self.isa());
                match anchor.map(|anchor| self.label_name(anchor)) {
                    None => directive!(out, ".word\t{value}"),
                    Some(anchor) if relocation.operator().is_empty() => {
                        directive!(out, ".word\t{value}-({anchor}+{bias})")
                    }
                    Some(anchor) => directive!(out, ".word\t{value}+(.-({anchor}+{bias}))"),
                }
            }
            Piece::Asm { text, .. } => {
                out.verbatim(&self.listing.asm[text]);
                // The assembly may have switched either of these.
                directive!(out, ".syntax\tunified");
                directive!(out, "{}", names::isa_directive(self.isa()));
            }
        }
    }

    fn width(&self, is_narrow: bool) -> &'static str {
        match self.isa() {
            Isa::A32 => "",
            _ if is_narrow => ".n",
            _ => ".w",
        }
    }

    fn print_branch(&self, test: Test, target: Label, form: BranchForm, out: &mut Text) {
        let mut jump = |test, is_narrow: bool, to: &dyn Display| match test {
            Test::ALWAYS if !is_narrow && self.isa() == Isa::V6M => directive!(out, "bl\t{to}"),
            Test::Flags(cond) => directive!(out, "b{}{}\t{to}", Syntax(cond), self.width(is_narrow)),
            Test::Zero(reg, when) => directive!(out, "{}\t{reg}, {to}", if when == Cond::Eq { "cbz" } else { "cbnz" }),
        };
        let target = self.label_name(target);
        if matches!(form, BranchForm::Narrow | BranchForm::Wide) {
            jump(test, form == BranchForm::Narrow, &target);
        } else {
            jump(test.inverse(), true, &format_args!("{SKIP}f"));
            jump(Test::ALWAYS, form.skipped() == BranchForm::Narrow, &target);
            out.label(SKIP);
        }
    }

    fn print_table(&self, index: Reg, table: TableId, form: TableForm, escape: Option<(Cond, Label)>, out: &mut Text) {
        let entries = &self.listing.tables[table];
        form.jump(index, escape).into_iter().for_each(|inst| directive!(out, "{}", Syntax((inst, self.isa()))));
        if let Some(width) = form.entry_bytes() {
            let (jump, shift, datum) = if width == 1 { ("tbb", "", "byte") } else { ("tbh", ", lsl #1", "short") };
            let (start, bias) = (names::table(self.function(), table), if self.isa().is_thumb1() { "-2" } else { "" });
            if !self.isa().is_thumb1() {
                directive!(out, "{jump}\t[pc, {index}{shift}]");
            }
            out.label(&start);
            entries.iter().for_each(|&entry| directive!(out, ".{datum}\t({}-{start}{bias})/2", self.label_name(entry)));
            return directive!(out, ".p2align\t1");
        }
        match escape {
            Some((_, target)) => self.print_branch(Test::ALWAYS, target, BranchForm::Wide, out),
            None => directive!(out, "nop"),
        }
        for &entry in entries {
            if form == TableForm::Addresses {
                directive!(out, ".word\t{}", self.label_name(entry));
                continue;
            }
            if form == TableForm::Stubs {
                directive!(out, "{}", Syntax((scale(index, Shift::Lsr), self.isa())));
            }
            self.print_branch(Test::ALWAYS, entry, BranchForm::Wide, out);
        }
    }
}
