//! Compares generated instructions and generated functions with what two independent assemblers make of their text.

mod encodings;
mod instructions;
mod layouts;

use std::fs;
use std::process::Command;

use object::read::elf::ElfFile32;
use object::{Endianness, Object, ObjectSection};

const LLVM: &[&str] = &["llvm-mc-22", "-triple=armv7a-linux-gnueabihf", "-filetype=obj"];
const GNU: &[&str] = &["arm-linux-gnueabihf-as", "-mno-warn-deprecated"];

/// The file that `command` writes, given one that holds `input`.
fn convert(command: &[&str], input: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), input).unwrap();
    let mut tool = Command::new(command[0]);
    let output = tool.args(&command[1..]).args(["in", "-o", "out"]).current_dir(&folder).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {}: {error}", command[0]));
    assert!(output.status.success(), "{}: {:.3000}", command[0], String::from_utf8_lossy(&output.stderr));
    fs::read(folder.path().join("out")).unwrap()
}

/// The bytes of a section; none if it is absent.
fn section<'a>(elf: &'a [u8], name: &str) -> &'a [u8] {
    ElfFile32::<Endianness>::parse(elf).unwrap().section_by_name(name).map_or(&[], |section| section.data().unwrap())
}
