//! Carry-less multiplication for each kind of CPU, chosen at run time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u64x2};

use super::polynomial::{HashBatch, evaluate};

/// A CPU path that this machine can run. All of them give the same bits.
#[derive(Debug, Clone, Copy)]
pub struct Kernel(Path);

#[derive(Debug, Clone, Copy)]
enum Path {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Pclmul(fearless_simd::Sse4_2),
    #[cfg(target_arch = "aarch64")]
    Pmull(fearless_simd::Neon),
    Portable,
}

impl Kernel {
    /// Fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let paths = [
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx512().map(Path::Avx512),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx2().filter(|_| is_x86_feature_detected!("vpclmulqdq")).map(Path::Avx2),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_sse4_2().filter(|_| is_x86_feature_detected!("pclmulqdq")).map(Path::Pclmul),
            #[cfg(target_arch = "aarch64")]
            Level::new().as_neon().filter(|_| std::arch::is_aarch64_feature_detected!("aes")).map(Path::Pmull),
            Some(Path::Portable),
        ];
        paths.into_iter().flatten().map(Self)
    }

    /// The fastest path that this CPU has.
    pub fn fastest() -> Self {
        Self::available().next().unwrap_or(Self(Path::Portable))
    }

    /// The instruction set that it uses.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Path::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Path::Avx2(_) => "AVX2 with VPCLMULQDQ",
            #[cfg(target_arch = "x86_64")]
            Path::Pclmul(_) => "PCLMULQDQ",
            #[cfg(target_arch = "aarch64")]
            Path::Pmull(_) => "PMULL",
            Path::Portable => "portable",
        }
    }

    #[inline]
    pub(super) fn run(self, batch: HashBatch) {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Path::Avx512(simd) => x86::avx512(simd, batch),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only `available` makes this path, having found both features.
            Path::Avx2(simd) => unsafe { x86::avx2(simd, batch) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only `available` makes this path, having found both features.
            Path::Pclmul(simd) => unsafe { x86::pclmul(simd, batch) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: only `available` makes this path, having found both features.
            Path::Pmull(simd) => unsafe { pmull(simd, batch) },
            Path::Portable => dispatch!(Level::baseline(), simd => lane_by_lane(simd, batch, portable_product)),
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use fearless_simd::prelude::*;
    use fearless_simd::{Avx2, Sse4_2, kernel, u64x2, u64x4, u64x8};

    use super::{HashBatch, evaluate};

    kernel!(
        pub fn avx512(simd: Avx512, batch: HashBatch<'_>) {
            let multiply = |a: u64x8<_>, b: u64x8<_>| {
                let (a, b) = (a.into(), b.into());
                [
                    _mm512_clmulepi64_epi128::<0x00>(a, b).simd_into(simd),
                    _mm512_clmulepi64_epi128::<0x11>(a, b).simd_into(simd),
                ]
            };
            evaluate(simd, batch, multiply, |[a, b]| {
                let (a, b) = (a.into(), b.into());
                [_mm512_unpacklo_epi64(a, b).simd_into(simd), _mm512_unpackhi_epi64(a, b).simd_into(simd)]
            });
        }
    );

    #[target_feature(enable = "avx2,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe,popcnt,xsave,vpclmulqdq")]
    pub fn avx2(simd: Avx2, batch: HashBatch) {
        let multiply = |a: u64x4<_>, b: u64x4<_>| {
            let (a, b) = (a.into(), b.into());
            [
                _mm256_clmulepi64_epi128::<0x00>(a, b).simd_into(simd),
                _mm256_clmulepi64_epi128::<0x11>(a, b).simd_into(simd),
            ]
        };
        evaluate(simd, batch, multiply, |[a, b]| {
            let (a, b) = (a.into(), b.into());
            [_mm256_unpacklo_epi64(a, b).simd_into(simd), _mm256_unpackhi_epi64(a, b).simd_into(simd)]
        });
    }

    #[target_feature(enable = "fxsr,sse4.2,cmpxchg16b,popcnt,pclmulqdq")]
    pub fn pclmul(simd: Sse4_2, batch: HashBatch) {
        let multiply = |a: u64x2<_>, b: u64x2<_>| {
            let (a, b) = (a.into(), b.into());
            [_mm_clmulepi64_si128::<0x00>(a, b).simd_into(simd), _mm_clmulepi64_si128::<0x11>(a, b).simd_into(simd)]
        };
        evaluate(simd, batch, multiply, |[a, b]| {
            let (a, b) = (a.into(), b.into());
            [_mm_unpacklo_epi64(a, b).simd_into(simd), _mm_unpackhi_epi64(a, b).simd_into(simd)]
        });
    }
}

#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "neon,aes")]
fn pmull(simd: fearless_simd::Neon, batch: HashBatch) {
    lane_by_lane(simd, batch, |a, b| std::arch::aarch64::vmull_p64(a, b));
}

#[inline(always)]
fn lane_by_lane<S: Simd>(simd: S, batch: HashBatch, product: impl Fn(u64, u64) -> u128) {
    evaluate(
        simd,
        batch,
        #[inline(always)]
        |a: u64x2<S>, b| {
            [product(a[0], b[0]), product(a[1], b[1])]
                .map(|product| [product as u64, (product >> 64) as u64].simd_into(simd))
        },
        #[inline(always)]
        |[a, b]| a.interleave(b).into(),
    );
}

/// Multiplies every fifth bit at a time as integers: carries then die in the gaps.
#[inline]
fn portable_product(a: u64, b: u64) -> u128 {
    const EVERY_FIFTH: u128 = 0x2108_4210_8421_0842_1084_2108_4210_8421;
    let part = |x: u64, phase: usize| u128::from(x & (EVERY_FIFTH << phase) as u64);
    (0..5).fold(0, |product, phase| {
        let sums = (0..5).fold(0, |sums, i| sums ^ (part(a, i) * part(b, (phase + 5 - i) % 5)));
        product | (sums & EVERY_FIFTH << phase)
    })
}
