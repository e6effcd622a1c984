//! The frames that are read from the run-time libraries, against those that their `.debug_frame` states.

use std::collections::BTreeMap;

use attributor_firmware::stack::{Function, GapKind, Program};

use super::*;

/// What `.debug_frame` says of some code.
struct Stated {
    end: u64,
    bytes: u64,
    /// Once it counts from a frame pointer, it says no more of the frame.
    is_whole: bool,
}

fn hex(digits: &str) -> u64 {
    u64::from_str_radix(&digits[..8], 16).unwrap()
}

/// By the first address of each.
fn stated_frames(image: &Path) -> BTreeMap<u64, Stated> {
    let (mut frames, mut current) = (BTreeMap::new(), None);
    for line in stdout(command("arm-none-eabi-readelf --debug-dump=frames-interp").arg(image)).lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        if words.contains(&"CIE") || words.contains(&"FDE") {
            let range = line.split_once("pc=").and_then(|(_, range)| range.split_once(".."));
            current = range.map(|(start, _)| hex(start));
            frames.extend(range.map(|(start, end)| (hex(start), Stated { end: hex(end), bytes: 0, is_whole: true })));
        } else if let Some(frame) = current.and_then(|start| frames.get_mut(&start))
            && let Some((register, offset)) = words.get(1).and_then(|rule| rule.split_once('+'))
        {
            frame.bytes = frame.bytes.max(offset.parse().unwrap());
            frame.is_whole &= register == "r13";
        }
    }
    frames
}

fn compare_libraries(flags: &str) {
    let workshop = Workshop::new(CORTEX_M3);
    let script = workshop.write("all.ld", "SECTIONS { .text 0x8000000 : { *(.text*) } .rodata : { *(.rodata*) } }");
    let mut gcc = command(&format!("arm-none-eabi-gcc {flags} --specs=picolibc.specs -nostartfiles -T"));
    let everything = "-Wl,--no-gc-sections,--whole-archive,-lc,-lgcc,--no-whole-archive,-z,muldefs \
        -Wl,--unresolved-symbols=ignore-all,--noinhibit-exec";
    let image = workshop.make(gcc.arg(script), &[workshop.write("empty.c", "")], everything, "elf");
    let mut addresses = BTreeMap::<_, Vec<_>>::new();
    for line in stdout(command("arm-none-eabi-nm --defined-only").arg(&image)).lines() {
        addresses.entry(line[11..].to_owned()).or_default().push(hex(line));
    }

    let program = Program::linked(&std::fs::read(&image).unwrap(), Default::default()).unwrap();
    // Namesakes come in order of address on both sides.
    addresses.values_mut().for_each(|all| all.sort_by(|first, second| second.cmp(first)));
    let functions = program.functions.values().iter().filter(|function| function.aliasee.is_none());
    let functions: BTreeMap<_, &Function> =
        functions.filter_map(|function| Some((addresses.get_mut(&function.symbol)?.pop()?, function))).collect();

    let listing =
        if flags.contains("m0") { stdout(command("arm-none-eabi-objdump -d").arg(&image)) } else { String::new() };
    let calls = listing.lines().filter(|line| line.contains("\tbl\t") && line.contains("<__gnu_thumb1_case"));
    let addresses = calls.map(|line| hex(&line.replacen(' ', "0", 1)));
    let switching: Vec<_> = addresses.filter_map(|call| Some(*functions.range(..call).next_back()?.0)).collect();

    let (mut count, mut faults) = (0, Vec::new());
    for (start, stated) in stated_frames(&image).into_iter().filter(|(start, _)| functions.contains_key(start)) {
        // One entry may cover several helpers that fall into each other.
        let covered = || functions.range(start..stated.end.max(start + 1)).map(|(_, function)| function);
        let bytes = covered().map(|function| function.frame_bytes).max().unwrap();
        let is_understood = covered().flat_map(|it| &it.gaps).all(|gap| gap.kind != GapKind::InlineAssembly);
        // Thumb-1's helpers for `switch` are walked as a part of their callers, and push a word or two.
        let excess = if stated.is_whole { 8 * u64::from(switching.contains(&start)) } else { u64::MAX };
        if !is_understood || !(stated.bytes..=stated.bytes.saturating_add(excess)).contains(&bytes) {
            faults.push(format!("{}: {bytes} for {}", functions[&start].symbol, stated.bytes));
        }
        count += 1;
    }
    println!("{flags}: {count} entries");
    assert!(faults.is_empty() && count > 2000, "of {count}, these do not agree:\n{}", faults.join("\n"));
}

#[test]
fn thumb2_frames_agree_with_debug_frame() {
    compare_libraries("-mcpu=cortex-m4 -mfloat-abi=hard");
}

#[test]
#[ignore = "slow in a debug build"]
fn thumb1_and_a32_frames_agree_with_debug_frame() {
    check_all(&["-mcpu=cortex-m0", "-marm -march=armv5te+fp -mfloat-abi=hard"], |flags| compare_libraries(flags));
}
