//! A stream's state as bytes. `docs/scale.md` gives the layout.

use super::Stream;
use super::bins::{Bins, Layout, Page};
use super::directory::{Directory, PAGE_BINS, PAGE_BITS};
use crate::{Census, Error, Result, WeightKind};

const MAGIC: [u8; 8] = *b"MILIFTST";
const VERSION: u32 = 1;

/// How far two orders of summing the same weights may differ, relatively.
const ROUNDING: f64 = 1e-5;

/// Says which of a page's bins are not zero in one field.
type Mask = u16;
const _: () = assert!(Mask::BITS as usize == PAGE_BINS);

impl Stream {
    /// Equal states give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (census, directory) = (&self.census, &self.bins.directory);
        let mut bytes = Vec::from(MAGIC);
        bytes.extend(VERSION.to_le_bytes());
        bytes.extend([
            u8::from(self.weight_kind == WeightKind::Frequency),
            u8::from(census.binary),
            u8::from(census.weighted),
            directory.dropped_bits as u8,
        ]);
        bytes.extend(self.key_bits.to_le_bytes());
        bytes.extend(census.rows.iter().flat_map(|count| count.to_le_bytes()));
        let range = [census.lowest_outcome, census.highest_outcome];
        let sums = census.weight.iter().chain(&census.q).chain(&range);
        bytes.extend(sums.flat_map(|value| value.to_le_bytes()));
        let mut page = Page::default();
        for (first_key, number) in self.bins.pages_in_order() {
            bytes.extend(first_key.to_le_bytes());
            self.bins.read_page(number, &mut page);
            for cells in &page[..self.bins.layout.fields()] {
                let filled = || cells.iter().enumerate().filter(|(_, cell)| **cell != 0.0);
                let mask: Mask = filled().map(|(bin, _)| 1 << bin).sum();
                bytes.extend(mask.to_le_bytes());
                filled().for_each(|(_, cell)| bytes.extend(cell.to_le_bytes()));
            }
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// Nothing in `bytes` sets the size of an allocation.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::checked(bytes)?;
        let [frequency, binary, weighted, dropped_bits] = reader.take()?;
        let key_bits = reader.word()?;
        let census = Census {
            rows: reader.four(Reader::word)?,
            weight: reader.four(Reader::float)?,
            q: reader.four(Reader::float)?,
            lowest_outcome: reader.float()?,
            highest_outcome: reader.float()?,
            binary: binary != 0,
            weighted: weighted != 0,
        };
        if u32::from(dropped_bits) + PAGE_BITS >= u64::BITS {
            return Err(Error::DamagedState("its bins are wider than a key"));
        }
        let layout = Layout::of(&census);
        let mut bins = Bins::new(
            layout,
            Directory::new(dropped_bits.into(), layout.max_pages()),
        );
        let mut weights = [0.0; 2];
        while !reader.0.is_empty() {
            let first_place = bins.first_place(bins.directory.pages());
            if bins.place(reader.word()?) != Some(first_place) {
                return Err(Error::DamagedState("its pages repeat or are too many"));
            }
            for field in 0..layout.fields() {
                let mask = Mask::from_le_bytes(reader.take()?);
                for bin in (0..PAGE_BINS).filter(|bin| mask >> bin & 1 == 1) {
                    let (value, arm) = (reader.float()?, layout.arm_weighed_by(field));
                    if !value.is_finite() || (arm.is_some() && value < 0.0) {
                        return Err(Error::DamagedState("a bin holds an impossible sum"));
                    }
                    arm.inspect(|&arm| weights[arm] += value);
                    bins.add(first_place + bin, field, &[value]);
                }
            }
        }
        let adds_up =
            |arm| (weights[arm] - census.arm_weight(arm)).abs() <= ROUNDING * weights[arm];
        if !(0..2).all(adds_up) {
            return Err(Error::DamagedState("its bins do not add up to its totals"));
        }
        let weight_kind = match frequency {
            0 => WeightKind::Sampling,
            _ => WeightKind::Frequency,
        };
        Ok(Self {
            weight_kind,
            census,
            key_bits,
            bins,
        })
    }
}

const CUT_SHORT: Error = Error::DamagedState("it is cut short");

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// A reader of what lies between the version and the checksum, if both are right.
    fn checked(bytes: &'a [u8]) -> Result<Self> {
        let (body, checksum) = bytes.split_last_chunk().ok_or(CUT_SHORT)?;
        let mut reader = Self(body);
        if reader.take()? != MAGIC {
            return Err(Error::DamagedState("it does not start as one"));
        }
        let found = u32::from_le_bytes(reader.take()?);
        if found > VERSION {
            let known = VERSION;
            return Err(Error::NewerState { found, known });
        }
        if crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
            return Err(Error::DamagedState("its checksum is wrong"));
        }
        Ok(reader)
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk().ok_or(CUT_SHORT)?;
        self.0 = rest;
        Ok(*taken)
    }

    fn word(&mut self) -> Result<u64> {
        self.take().map(u64::from_le_bytes)
    }

    fn float(&mut self) -> Result<f64> {
        self.take().map(f64::from_le_bytes)
    }

    fn four<T>(&mut self, read: fn(&mut Self) -> Result<T>) -> Result<[T; 4]> {
        Ok([read(self)?, read(self)?, read(self)?, read(self)?])
    }
}
