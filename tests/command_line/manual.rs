//! The README and the manual do what they say.
//!
//! Each page is played in a folder of its own, which starts with a copy of `examples/`. A fence says what its block is:
//!
//! | Fence | Block |
//! | --- | --- |
//! | `sh` | Commands that must succeed. |
//! | `sh untested` | Commands that need the checkout or take long. Only their syntax is checked. |
//! | `console` | Each `$ command` and what it prints. A line `...` stands for any lines. |
//! | `rust` | A doctest of one of the libraries. |
//! | A language and a name | A file for later commands. |

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TextMergeStream};

use crate::Sandbox;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Gives LLVM's tools their plain names, and makes `cargo run` use the command that is under test.
const PRELUDE: &str = r#"PATH=/usr/lib/llvm-22/bin:$PATH
cargo() { if [[ $* == 'run --release -- '* ]]; then attributor "${@:4}"; else command cargo "$@"; fi; }
exec 2>&1"#;

#[derive(Default)]
struct Page {
    path: PathBuf,
    /// Each fence and its block.
    blocks: Vec<(String, String)>,
    anchors: Vec<String>,
    links: Vec<String>,
}

impl Page {
    fn all() -> Vec<Self> {
        let manual = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
        let paths = manual.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
        paths.chain([Path::new(ROOT).join("README.md")]).map(|path| Self::read(&path)).collect()
    }

    fn read(path: &Path) -> Self {
        let source = fs::read_to_string(path).unwrap();
        let mut page = Self { path: path.into(), ..Self::default() };
        let mut events = TextMergeStream::new(Parser::new_ext(&source, Options::ENABLE_TABLES));
        while let Some(event) = events.next() {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(fence))) => {
                    page.blocks.push((fence.into(), text_inside(&mut events)));
                }
                Event::Start(Tag::Heading { .. }) => page.anchors.push(anchor(&text_inside(&mut events))),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into());
                }
                _ => {}
            }
        }
        page
    }

    /// Returns how many blocks were run.
    fn play(&self) -> usize {
        let sandbox = Sandbox::with(&[]);
        sandbox.run(&format!("cp -r '{ROOT}/examples' ."));
        let page = self.path.display();
        let mut played = 0;
        for (fence, block) in &self.blocks {
            match fence.split(' ').collect::<Vec<_>>()[..] {
                ["sh"] => {
                    let outcome = sandbox.attempt(&format!("{PRELUDE}\n{block}"));
                    assert_eq!(outcome.status, Some(0), "{page}:\n{block}{}", outcome.stdout);
                    played += 1;
                }
                ["sh", "untested"] => drop(sandbox.run(&format!("set -n\n{block}"))),
                ["console"] => {
                    for (command, expected) in exchanges(block) {
                        let found = sandbox.attempt(&format!("{PRELUDE}\n{command}")).stdout;
                        let [found_lines, expected] = [&*found, &expected].map(|text| text.lines().collect::<Vec<_>>());
                        assert!(fits(&found_lines, &expected), "{page}:\n$ {command}\n{found}");
                    }
                    played += 1;
                }
                [_, file] => sandbox.write(file, block),
                _ => {}
            }
        }
        played
    }
}

/// The text up to the end of the element that has just started.
fn text_inside<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    let texts = events.map_while(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.into_string()),
        _ => None,
    });
    texts.collect()
}

fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|char: char| !char.is_alphanumeric() && !"-_".contains(char), "")
}

/// The commands of a transcript, each with what follows it.
fn exchanges(transcript: &str) -> Vec<(String, String)> {
    let mut exchanges: Vec<(String, String)> = Vec::new();
    for line in transcript.lines() {
        match (line.strip_prefix("$ "), exchanges.last_mut()) {
            (Some(command), _) => exchanges.push((command.into(), String::new())),
            (None, Some((command, _))) if command.ends_with('\\') => *command += &format!("\n{line}"),
            (None, Some((_, output))) => *output += &format!("{line}\n"),
            (None, None) => panic!("a transcript must start with a command:\n{transcript}"),
        }
    }
    exchanges
}

/// Whether `lines` are the `expected` ones, whatever their spacing.
fn fits(lines: &[&str], expected: &[&str]) -> bool {
    match (lines, expected) {
        (_, [first, rest @ ..]) if first.trim() == "..." => (0..=lines.len()).any(|skip| fits(&lines[skip..], rest)),
        ([line, lines @ ..], [first, rest @ ..]) => {
            line.split_whitespace().eq(first.split_whitespace()) && fits(lines, rest)
        }
        _ => lines.is_empty() && expected.is_empty(),
    }
}

#[test]
fn commands_work_and_print_what_is_shown() {
    assert_ne!(Page::all().iter().map(Page::play).sum::<usize>(), 0);
}

#[test]
fn rust_examples_are_doctests() {
    let sources = ["ir", "attributor", "arm-codegen"].map(|library| format!("{ROOT}/{library}/src/lib.rs"));
    let sources = sources.map(|path| fs::read_to_string(path).unwrap()).concat();
    for page in Page::all()
        .iter()
        .filter(|page| page.blocks.iter().any(|(fence, _)| fence.starts_with("rust") && !fence.ends_with(".rs")))
    {
        let path = page.path.strip_prefix(ROOT).unwrap().display();
        assert!(sources.contains(&format!("include_str!(\"../../{path}\")")), "no library runs the examples in {path}");
    }
}

#[test]
fn links_lead_somewhere() {
    for page in Page::all() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let exists = target.exists() && (anchor.is_empty() || Page::read(&target).anchors.contains(&anchor.into()));
            assert!(exists, "{}: {link} leads nowhere", page.path.display());
        }
    }
}
