//! Decimal values, held exactly as whole numbers of their smallest unit.

/// A number of decimal places. Numbers at scale 2 count hundredths, so 150 stands for 1.50.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scale(u8);

const POWERS_OF_TEN: [f64; 10] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];

impl Scale {
    /// Numbers that stand for themselves.
    pub const ZERO: Self = Self(0);

    /// None for more than nine places.
    #[inline]
    pub fn new(places: u32) -> Option<Self> {
        ((places as usize) < POWERS_OF_TEN.len()).then_some(Self(places as u8))
    }

    /// The number of decimal places.
    pub fn places(self) -> u8 {
        self.0
    }

    /// How many of its units make one.
    #[inline]
    pub fn units_in_one(self) -> f64 {
        POWERS_OF_TEN[usize::from(self.0)]
    }

    /// What to multiply numbers by to bring them to the `finer` scale. None if that is the coarser one.
    #[inline(always)]
    pub fn factor_to(self, finer: Self) -> Option<f64> {
        POWERS_OF_TEN.get(usize::from(finer.0.wrapping_sub(self.0))).copied()
    }

    /// One place fewer, if there is one.
    pub(super) fn coarser(self) -> Option<Self> {
        self.0.checked_sub(1).map(Self)
    }
}

/// Whether a tenth of the number is again a float, with no rounding.
pub(super) fn divides_by_ten(number: f64) -> bool {
    // Halving only changes the exponent, so it is the five that must divide the significand.
    let significand = number.to_bits() & ((1 << 52) - 1) | u64::from(number.is_normal()) << 52;
    significand.is_multiple_of(5) && number / 10.0 * 10.0 == number
}
