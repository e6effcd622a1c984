//! What the fuzz targets share.

use std::sync::Once;

use fastrand::Rng;

/// Makes rayon work on the fuzzer's own thread, which is faster for small inputs and keeps coverage repeatable.
pub fn use_one_thread() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap());
}

/// Changes whole tokens and lines more often than bytes, since nearly any change to a byte makes a module invalid.
pub fn mutate(data: &mut [u8], len: usize, max_len: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let text = &data[..len];
    let changed = match random.u8(..8) {
        0..3 => swap_token(text, &mut random),
        3 => swap_token_throughout_function(text, &mut random),
        4 | 5 => move_line(text, &mut random),
        _ => None,
    };
    match changed.filter(|changed| changed.len() <= max_len) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, len, max_len),
    }
}

/// Tokens that can often stand for each other.
const FAMILIES: [&str; 11] = [
    "i1 i7 i8 i16 i24 i32 i33 i64 i65 i128 i256 ptr half float double fp128 <2\tx\ti32> <3\tx\ti8> <4\tx\tfloat> {} \
     {i8,i64} [3\tx\tdouble]",
    "0 1 -1 2 7 8 31 32 33 63 64 255 256 4095 4096 65535 65536 2147483647 -2147483648 4294967296 undef poison \
     zeroinitializer null true false",
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor",
    "fadd fsub fmul fdiv frem",
    "trunc zext sext bitcast ptrtoint inttoptr fptosi fptoui sitofp uitofp fpext fptrunc",
    "eq ne ugt uge ult ule sgt sge slt sle oeq one olt oge ord uno ueq une",
    "private internal weak weak_odr linkonce_odr available_externally common external dso_local hidden",
    "noundef nonnull returned signext zeroext noalias readonly readnone writeonly inreg byval(i64) sret(i64) align(8)",
    "nounwind noreturn willreturn naked cold noinline returns_twice minsize memory(none) uwtable sspstrong",
    "tail musttail notail fastcc arm_aapcscc arm_aapcs_vfpcc",
    "unordered monotonic acquire release acq_rel seq_cst",
];

fn tokens(text: &[u8]) -> Vec<&[u8]> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"%@!#$._-".contains(byte);
    text.chunk_by(|first, second| is_word(first) && is_word(second)).collect()
}

/// The position of some token, and another of its family or with its sigil.
fn choose_swap<'t>(tokens: &[&'t [u8]], random: &mut Rng) -> Option<(usize, &'t [u8])> {
    let position = random.choice(0..tokens.len())?;
    let position = (position..tokens.len())
        .find(|&position| tokens[position].len() > 1 || tokens[position][0].is_ascii_digit())?;
    let old = tokens[position];
    let members = |family: &'static str| family.split(' ').map(str::as_bytes);
    let family = FAMILIES.into_iter().find(|family| members(family).any(|member| member == old));
    let nearby = &tokens[position.saturating_sub(200)..tokens.len().min(position + 100)];
    let choices: Vec<_> = match family {
        Some(family) => members(family).collect(),
        None if old[0].is_ascii_digit() || old[0] == b'%' && random.u8(..4) == 0 => members(FAMILIES[1]).collect(),
        None => nearby.iter().copied().filter(|other| other[0] == old[0]).collect(),
    };
    Some((position, random.choice(choices)?))
}

fn swap_token(text: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut tokens = tokens(text);
    let (position, new) = choose_swap(&tokens, random)?;
    tokens[position] = new;
    Some(tokens.concat())
}

/// A type can only be changed in all its uses at once.
fn swap_token_throughout_function(text: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut tokens = tokens(text);
    let (position, new) = choose_swap(&tokens, random)?;
    let old = tokens[position];
    let start = tokens[..position].iter().rposition(|token| token == b"define").unwrap_or(0);
    let function = tokens[start + 1..].iter_mut().take_while(|token| **token != b"define");
    function.filter(|token| **token == old).for_each(|token| *token = new);
    Some(tokens.concat())
}

/// Drops, repeats or moves one line.
fn move_line(text: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
    let from = random.choice(0..lines.len())?;
    let line = if random.u8(..3) == 0 { lines[from] } else { lines.remove(from) };
    if random.u8(..3) != 0 {
        lines.insert(from.saturating_add_signed(random.isize(-6..=6)).min(lines.len()), line);
    }
    Some(lines.concat())
}
