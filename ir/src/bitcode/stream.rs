//! The bitstream: nested blocks of records, each a code and a list of numbers. What they mean is left to others.
//!
//! A block states its length, so it can be passed over and read later, on any thread.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::refusal::{Refusal, Result, require};

/// A position in a stream. Past the end it reads zeros, so that one check after each record is enough.
#[derive(Clone, Copy)]
pub(super) struct Bits<'d> {
    data: &'d [u8],
    at: usize,
}

impl<'d> Bits<'d> {
    pub(super) fn new(data: &'d [u8], byte: usize) -> Self {
        Self { data, at: 8 * byte }
    }

    pub(super) fn byte(&self) -> usize {
        self.at / 8
    }

    fn left(&self) -> usize {
        (8 * self.data.len()).saturating_sub(self.at)
    }

    pub(super) fn check_inside(&self) -> Result<()> {
        require(self.at <= 8 * self.data.len(), "a block is cut short")
    }

    /// A number of at most 32 bits.
    #[inline(always)]
    pub(super) fn fixed(&mut self, width: u8) -> u64 {
        let value = self.ahead() & ((1 << width) - 1);
        self.at += usize::from(width);
        value
    }

    /// At least the next 57 bits.
    #[inline(always)]
    fn ahead(&self) -> u64 {
        let word = match self.data.get(self.byte()..).and_then(<[u8]>::first_chunk) {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => self.last_word(),
        };
        word >> (self.at % 8)
    }

    #[cold]
    fn last_word(&self) -> u64 {
        self.data.iter().skip(self.byte()).rfold(0, |word, &byte| word << 8 | u64::from(byte))
    }

    /// A number in chunks of `width` bits, whose top bit says that another follows.
    #[inline(always)]
    pub(super) fn variable(&mut self, width: u8) -> u64 {
        match width {
            6 => self.short_variable::<6>(),
            8 => self.short_variable::<8>(),
            _ => self.any_variable(width),
        }
    }

    /// Takes up to four chunks without a branch, since their count cannot be predicted.
    #[inline(always)]
    fn short_variable<const WIDTH: u32>(&mut self) -> u64 {
        let (word, more) = (self.ahead(), 1 << (WIDTH - 1));
        let last_chunks = !word & (0..4).map(|chunk| more << (chunk * WIDTH)).sum::<u64>();
        if last_chunks == 0 {
            return self.any_variable(WIDTH as u8);
        }
        let word = word & (last_chunks ^ (last_chunks - 1));
        self.at += last_chunks.trailing_zeros() as usize + 1;
        (0..4).map(|chunk| (word >> (chunk * WIDTH) & (more - 1)) << (chunk * (WIDTH - 1))).sum()
    }

    #[inline(always)]
    fn any_variable(&mut self, width: u8) -> u64 {
        let more = 1 << (width - 1);
        let (mut value, mut shift) = (0, 0u32);
        loop {
            let chunk = self.fixed(width);
            value |= (chunk & (more - 1)).unbounded_shl(shift);
            if chunk & more == 0 {
                return value;
            }
            shift = shift.saturating_add(u32::from(width) - 1);
        }
    }

    /// The length of a list, each of whose items takes at least a bit.
    #[inline]
    fn length(&mut self, width: u8) -> Result<usize> {
        let len = self.variable(width);
        require(len <= self.left() as u64, "a record is longer than its block").map(|()| len as usize)
    }

    fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }

    /// Reads the header of a block, and moves past all that the block holds.
    pub(super) fn block(&mut self) -> Result<Block<'d>> {
        let (id, width) = (self.variable(8), self.variable(4));
        self.align();
        let words = self.fixed(32);
        require((2..=32).contains(&width), "a block has an impossible header")?;
        require(self.left() as u64 >= 32 * words, "a block is cut short")?;
        let start = self.at;
        self.at += 32 * words as usize;
        let data = self.data.get(..self.byte()).ok_or(Refusal::Damaged("a block is cut short"))?;
        Ok(Block { id, width: width as u8, bits: Self { data, at: start } })
    }
}

/// A block that has not been read yet.
#[derive(Clone, Copy)]
pub(super) struct Block<'d> {
    pub(super) id: u64,
    /// Of the number that starts each entry.
    width: u8,
    bits: Bits<'d>,
}

/// How an abbreviation stores one number.
#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u8),
    Variable(u8),
    /// A letter, a digit, `.` or `_`.
    Char6,
}

impl Encoding {
    #[inline(always)]
    fn read(self, bits: &mut Bits<'_>) -> u64 {
        const CHARACTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match self {
            Self::Literal(value) => value,
            Self::Fixed(width) => bits.fixed(width),
            Self::Variable(width) => bits.variable(width),
            Self::Char6 => CHARACTERS[bits.fixed(6) as usize].into(),
        }
    }
}

/// The shape of a record: its code and first fields, and perhaps an array or a blob after them.
struct Abbreviation {
    scalars: Vec<Encoding>,
    tail: Option<Tail>,
}

#[derive(Clone, Copy)]
enum Tail {
    Array(Encoding),
    Blob,
}

impl Abbreviation {
    fn read(bits: &mut Bits<'_>) -> Result<Self> {
        const IMPOSSIBLE: Refusal = Refusal::Damaged("an abbreviation is impossible");
        let (mut scalars, mut tail, mut is_array) = (Vec::new(), None, false);
        for _ in 0..bits.length(5)? {
            let kind = if bits.fixed(1) == 1 { None } else { Some(bits.fixed(3)) };
            let encoding = match kind {
                _ if tail.is_some() => return Err(IMPOSSIBLE),
                None => Encoding::Literal(bits.variable(8)),
                Some(kind @ (1 | 2)) => match bits.variable(5) {
                    0 => Encoding::Literal(0),
                    width @ ..=32 if kind == 1 => Encoding::Fixed(width as u8),
                    width @ 2..=32 => Encoding::Variable(width as u8),
                    _ => return Err(IMPOSSIBLE),
                },
                Some(4) => Encoding::Char6,
                Some(kind @ (3 | 5)) if !is_array => {
                    (is_array, tail) = (kind == 3, (kind == 5).then_some(Tail::Blob));
                    continue;
                }
                Some(_) => return Err(IMPOSSIBLE),
            };
            if is_array { tail = Some(Tail::Array(encoding)) } else { scalars.push(encoding) }
        }
        if scalars.is_empty() || is_array && tail.is_none() { Err(IMPOSSIBLE) } else { Ok(Self { scalars, tail }) }
    }
}

/// The abbreviations that every block of a kind starts with.
#[derive(Default)]
pub(super) struct BlockInfo(FxHashMap<u64, Vec<Arc<Abbreviation>>>);

impl BlockInfo {
    pub(super) fn read(block: Block<'_>, budget: &Budget) -> Result<Self> {
        const SET_BLOCK_ID: u64 = 1;
        let (mut info, none, mut records) = (Self::default(), Self::default(), Records::default());
        let (mut reader, mut subject) = (Reader::new(block, &none, budget), None);
        loop {
            let entry = reader.next(&mut records)?;
            if !reader.own.is_empty() {
                let subject = subject.ok_or(Refusal::Damaged("an abbreviation belongs to no block"))?;
                info.0.entry(subject).or_default().append(&mut reader.own);
            }
            match (entry, records.iter().next_back()) {
                (Entry::End, _) => return Ok(info),
                (Entry::Record, Some((SET_BLOCK_ID, mut fields))) => subject = Some(fields.next()?),
                _ => {}
            }
        }
    }
}

/// Records in the order of the stream. A blob counts as two fields: where its bytes start, and how many they are.
#[derive(Default)]
pub(super) struct Records {
    /// Each record's code, and then its fields.
    numbers: Vec<u64>,
    starts: Vec<u32>,
    /// How many of the numbers the budget has been charged for.
    charged: usize,
}

impl Records {
    pub(super) fn clear(&mut self) {
        self.numbers.clear();
        self.starts.clear();
        self.charged = 0;
    }

    pub(super) fn len(&self) -> usize {
        self.starts.len()
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> (u64, Fields<'_>) {
        let start = self.starts[index] as usize;
        let end = self.starts.get(index + 1).map_or(self.numbers.len(), |&next| next as usize);
        (self.numbers[start], Fields(&self.numbers[start + 1..end]))
    }

    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = (u64, Fields<'_>)> {
        (0..self.len()).map(|index| self.get(index))
    }

    fn charge(&mut self, budget: &Budget) -> Result<()> {
        let fresh = self.numbers.len() - std::mem::replace(&mut self.charged, self.numbers.len());
        budget.charge(fresh * size_of::<u64>())
    }
}

/// The fields of a record that have not been taken yet.
#[derive(Clone, Copy)]
pub(super) struct Fields<'r>(pub(super) &'r [u64]);

impl<'r> Fields<'r> {
    const TOO_FEW: Refusal = Refusal::Damaged("a record has too few fields");

    pub(super) fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub(super) fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    #[inline]
    pub(super) fn next(&mut self) -> Result<u64> {
        self.optional().ok_or(Self::TOO_FEW)
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (&first, rest) = self.0.split_first_chunk().ok_or(Self::TOO_FEW)?;
        self.0 = rest;
        Ok(first)
    }

    pub(super) fn take(&mut self, count: u64) -> Result<&'r [u64]> {
        usize::try_from(count).ok().and_then(|count| self.0.split_off(..count)).ok_or(Self::TOO_FEW)
    }

    pub(super) fn rest(&mut self) -> &'r [u64] {
        std::mem::take(&mut self.0)
    }

    /// All the fields, with zeros for those that an older release leaves out. Any more must be zero, as when unused.
    #[inline]
    pub(super) fn padded<const N: usize>(&mut self) -> Result<[u64; N]> {
        let all = std::array::from_fn(|_| self.optional().unwrap_or(0));
        self.finish().map(|()| all)
    }

    /// Checks that no field is left that says anything.
    #[inline]
    pub(super) fn finish(&mut self) -> Result<()> {
        self.rest()
            .iter()
            .find(|&&field| field != 0)
            .map_or(Ok(()), |&field| Err(Refusal::Unknown("last field", field)))
    }
}

/// Fields that are characters.
pub(super) fn to_bytes(fields: &[u64]) -> Vec<u8> {
    fields.iter().map(|&field| field as u8).collect()
}

/// A number whose lowest bit is its sign.
#[inline]
pub(super) fn signed(field: u64) -> i64 {
    let magnitude = (field >> 1) as i64;
    match field {
        1 => i64::MIN,
        _ if field & 1 == 1 => -magnitude,
        _ => magnitude,
    }
}

pub(super) enum Entry<'d> {
    /// It has been added to the records.
    Record,
    Block(Block<'d>),
    End,
}

/// Reads the entries of one block.
pub(super) struct Reader<'a, 'd> {
    block: Block<'d>,
    inherited: &'a [Arc<Abbreviation>],
    own: Vec<Arc<Abbreviation>>,
    budget: &'a Budget,
}

impl<'a, 'd> Reader<'a, 'd> {
    pub(super) fn new(block: Block<'d>, info: &'a BlockInfo, budget: &'a Budget) -> Self {
        Self { block, inherited: info.0.get(&block.id).map_or(&[], Vec::as_slice), own: Vec::new(), budget }
    }

    /// Adds all the block's records to `records`, and passes over the blocks inside it.
    pub(super) fn read_all(mut self, records: &mut Records) -> Result<()> {
        while !matches!(self.next(records)?, Entry::End) {}
        Ok(())
    }

    #[inline]
    pub(super) fn next(&mut self, records: &mut Records) -> Result<Entry<'d>> {
        /// How many numbers may be stored before the budget hears of them.
        const CREDIT: usize = 1 << 16;
        loop {
            let bits = &mut self.block.bits;
            match bits.fixed(self.block.width) {
                0 => return bits.check_inside().and(records.charge(self.budget)).map(|()| Entry::End),
                1 => return bits.block().map(Entry::Block),
                2 => self.own.push(Arc::new(Abbreviation::read(bits)?)),
                id => {
                    self.record(id as usize, records)?;
                    if records.numbers.len() > records.charged + CREDIT {
                        records.charge(self.budget)?;
                    }
                    return self.block.bits.check_inside().map(|()| Entry::Record);
                }
            }
        }
    }

    #[inline]
    fn record(&mut self, id: usize, records: &mut Records) -> Result<()> {
        // A copy stays in registers.
        let (mut bits, numbers) = (self.block.bits, &mut records.numbers);
        records.starts.push(numbers.len() as u32);
        let tail = if let Some(index) = id.checked_sub(4) {
            let abbreviation = self.inherited.get(index).or_else(|| self.own.get(index - self.inherited.len()));
            let abbreviation = abbreviation.ok_or(Refusal::Damaged("a record's abbreviation is not defined"))?;
            numbers.extend(abbreviation.scalars.iter().map(|encoding| encoding.read(&mut bits)));
            abbreviation.tail
        } else {
            numbers.push(bits.variable(6));
            Some(Tail::Array(Encoding::Variable(6)))
        };
        match tail {
            Some(Tail::Array(encoding)) => {
                let len = bits.length(6)?;
                self.budget.check_room(len.saturating_mul(size_of::<u64>()))?;
                numbers.extend((0..len).map(|_| encoding.read(&mut bits)));
            }
            Some(Tail::Blob) => {
                let len = bits.length(6)?;
                bits.align();
                numbers.extend([bits.byte() as u64, len as u64]);
                bits.at = bits.at.saturating_add(len.saturating_mul(8));
                bits.check_inside()?;
                bits.align();
            }
            None => {}
        }
        self.block.bits = bits;
        Ok(())
    }
}

/// The `len` bytes of `data` from `start` on.
pub(super) fn slice(data: &[u8], start: u64, len: u64) -> Result<&[u8]> {
    let bytes = || data.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(len).ok()?);
    bytes().ok_or(Refusal::Damaged("a string lies outside its table"))
}
