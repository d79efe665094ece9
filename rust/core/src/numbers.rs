//! Numbers from a column of text, for the columns in which every cell can mean only one thing.

/// Each cell's number, with NaN for the `missing` words; or `None` if some cell is neither.
///
/// Cell `i` is `bytes[offsets[i]..offsets[i + 1]]`, as in Arrow.
pub fn plain_numbers(offsets: &[i32], bytes: &[u8], missing: &[String]) -> Option<Vec<f64>> {
    let mut values = Vec::with_capacity(offsets.len());
    for ends in offsets.windows(2) {
        let cell = bytes.get(ends[0] as usize..ends[1] as usize)?;
        values.push(plain_number(cell, missing)?);
    }
    Some(values)
}

/// A leading space or zero may mark a code.
fn plain_number(cell: &[u8], missing: &[String]) -> Option<f64> {
    if let [b'0', b'0'..=b'9', ..] = cell {
        return None;
    }
    let is_missing = |word: &String| cell.eq_ignore_ascii_case(word.as_bytes());
    short_decimal(cell)
        .or_else(|| str::from_utf8(cell.trim_ascii_end()).ok()?.parse().ok())
        .or_else(|| missing.iter().any(is_missing).then_some(f64::NAN))
}

/// Up to 15 digits and their power of ten are exact, so that one division rounds rightly.
fn short_decimal(cell: &[u8]) -> Option<f64> {
    const POWERS: [f64; 15] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14,
    ];
    let is_negative = *cell.first()? == b'-';
    let digits = &cell[usize::from(is_negative)..];
    if digits.len() > POWERS.len() || !digits.last()?.is_ascii_digit() {
        return None;
    }
    let (mut whole, mut n_decimals) = (0_i64, 0);
    for (place, &byte) in digits.iter().enumerate() {
        match byte {
            b'0'..=b'9' => whole = 10 * whole + i64::from(byte - b'0'),
            b'.' if n_decimals == 0 => n_decimals = digits.len() - place - 1,
            _ => return None,
        }
    }
    let size = whole as f64 / POWERS[n_decimals];
    Some(f64::from_bits(
        size.to_bits() | u64::from(is_negative) << 63,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_decimals_round_as_the_standard_library_does() {
        for step in 0..20_000_i32 {
            let value = f64::from(step - 9_000) * 1.234_567_891;
            let text = format!("{value:.*}", step as usize % 12);
            let expected: f64 = text.parse().unwrap();
            let found = plain_number(text.as_bytes(), &[]).unwrap();
            assert_eq!(found.to_bits(), expected.to_bits(), "{text}");
        }
    }

    #[test]
    fn a_cell_that_could_be_a_code_is_no_plain_number() {
        for text in ["007", " 7", "1_000", "1.2.3", "-", ".", "1,5", "5-3", "n/a"] {
            assert_eq!(plain_number(text.as_bytes(), &[]), None, "{text}");
        }
        assert!(plain_number(b"N/A", &["n/a".into()]).unwrap().is_nan());
    }
}
