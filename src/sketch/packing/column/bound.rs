//! How large a column's integers can be, going by its headers alone, and so how narrow the lanes that read it may be.

use super::Layout;

/// The narrower the lanes, the more integers an instruction reads.
#[derive(Clone, Copy, PartialEq)]
pub enum LaneWidth {
    Bits16 = 16,
    Bits32 = 32,
    Bits64 = 64,
}

impl LaneWidth {
    /// Added to integers in narrow lanes, so that they widen with no sign.
    #[inline(always)]
    pub fn sign_offset(self) -> u64 {
        if self == Self::Bits64 { 0 } else { 1 << (self as u32 - 1) }
    }
}

/// A bound on the outermost column's integers, which grows with each nested header. It saturates.
#[derive(Clone, Copy)]
pub struct Bound {
    pub largest_magnitude: u64,
    /// What 1 in the next nested column is worth.
    weight: u64,
    longest_field: u8,
}

impl Bound {
    pub const BEFORE_HEADERS: Self = Self { largest_magnitude: 0, weight: 1, longest_field: 0 };

    #[inline]
    pub fn with(self, layout: Layout) -> Self {
        let largest_field = layout.bias().max(layout.mask() - layout.bias());
        // A high part starts just above this field's bits. It may be stored less one, so one of it is added too.
        let weight = if layout.has_outliers { self.weight.saturating_mul(layout.mask() + 1) } else { 0 };
        let added = self.weight.saturating_mul(largest_field).saturating_add(weight);
        Self {
            largest_magnitude: self.largest_magnitude.saturating_add(added),
            weight,
            longest_field: self.longest_field.max(layout.bits),
        }
    }

    /// It holds once the innermost header has been added.
    #[inline]
    pub fn lane_width(self) -> LaneWidth {
        // A lane takes in whole bytes, and a field may start at the last bit of one. It also holds the field's bias.
        let fits = |width: &LaneWidth| {
            self.longest_field + 7 <= *width as u8
                && self.largest_magnitude < width.sign_offset() - (1 << self.longest_field)
        };
        [LaneWidth::Bits16, LaneWidth::Bits32].into_iter().find(fits).unwrap_or(LaneWidth::Bits64)
    }
}
