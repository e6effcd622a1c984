//! Reads the `.su` files that GCC and clang write under `-fstack-usage`.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// One function's own frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usage {
    pub is_dynamic: bool,
    pub bytes: u64,
}

/// The frames by function name. Where local functions share a name, it stands for the worst of them.
pub fn read(paths: &[PathBuf]) -> Result<HashMap<String, Usage>> {
    let mut frames = HashMap::<_, Usage>::new();
    for path in paths {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        // Only the file names, which are not used, can be in another encoding.
        let text = String::from_utf8_lossy(&bytes);
        for (index, line) in
            text.trim_start_matches('\u{feff}').lines().enumerate().filter(|(_, line)| !line.trim().is_empty())
        {
            let (name, usage) = parse(line).with_context(|| {
                format!(
                    "{}:{}: expected FILE:LINE:FUNCTION, BYTES and a qualifier, between tabs",
                    path.display(),
                    index + 1
                )
            })?;
            let worst = frames.entry(name.to_owned()).or_default();
            *worst = Usage { bytes: worst.bytes.max(usage.bytes), is_dynamic: worst.is_dynamic || usage.is_dynamic };
        }
    }
    Ok(frames)
}

fn parse(line: &str) -> Option<(&str, Usage)> {
    let mut fields = line.trim_end().rsplitn(3, '\t');
    let is_dynamic = match fields.next()? {
        "static" | "dynamic,bounded" => false,
        "dynamic" => true,
        _ => return None,
    };
    let (bytes, place) = (fields.next()?.parse().ok()?, fields.next()?);
    // A C++ signature has colons of its own, so the name starts after the last line or column number.
    let is_number = |end: &usize| place[..*end].rsplit(':').next().is_some_and(|field| field.parse::<u32>().is_ok());
    let colon = place.rmatch_indices(':').map(|(position, _)| position).find(is_number).or(place.rfind(':'))?;
    Some((&place[colon + 1..], Usage { bytes, is_dynamic }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_both_compilers_lines() {
        let fixed = |bytes| Usage { bytes, is_dynamic: false };
        assert_eq!(parse("C:\\src\\a.c:12:5:main\t24\tstatic\r"), Some(("main", fixed(24))));
        assert_eq!(parse("a.c:main\t8\tdynamic,bounded"), Some(("main", fixed(8))));
        assert_eq!(
            parse("a.cc:3:1:int a::f(int)\t8\tdynamic"),
            Some(("int a::f(int)", Usage { bytes: 8, is_dynamic: true }))
        );
        assert_eq!(parse("a.c:1:main 24 static"), None);
    }
}
