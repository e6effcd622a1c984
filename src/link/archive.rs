//! Writes an archive in GNU's format, with the index that linkers search.

use std::borrow::Cow;

use anyhow::{Context, Result};

use super::symbols;

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_BYTES: usize = 60;

pub struct Member<'a> {
    pub name: String,
    pub bytes: Cow<'a, [u8]>,
}

pub fn write(members: &[Member<'_>]) -> Result<Vec<u8>> {
    let (mut names, mut body) = (String::new(), Vec::new());
    let (mut defined, mut places) = (Vec::new(), Vec::new());
    for member in members {
        // A member that is no object defines nothing, and the linker will say what it thinks of it.
        for symbol in symbols::of_object(&member.bytes).unwrap_or_default() {
            if symbol.is_definition() {
                defined.extend(symbol.name.into_iter().chain([0]));
                places.push(body.len());
            }
        }
        append(&mut body, &format!("/{}", names.len()), &member.bytes);
        names += &format!("{}/\n", member.name);
    }
    let index_bytes = 4 + 4 * places.len() + defined.len();
    let start = MAGIC.len() + 2 * HEADER_BYTES + index_bytes.next_multiple_of(2) + names.len().next_multiple_of(2);
    let mut index = Vec::new();
    for number in [places.len()].into_iter().chain(places.iter().map(|place| start + place)) {
        index.extend(u32::try_from(number).ok().context("the archive holds 4 GiB or more")?.to_be_bytes());
    }
    let mut archive = MAGIC.to_vec();
    append(&mut archive, "/", &[index, defined].concat());
    append(&mut archive, "//", names.as_bytes());
    archive.extend(body);
    Ok(archive)
}

fn append(archive: &mut Vec<u8>, name: &str, bytes: &[u8]) {
    archive.extend(format!("{name:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, bytes.len()).bytes());
    archive.extend(bytes);
    archive.resize(archive.len().next_multiple_of(2), b'\n');
}
