//! Sixteen floats at a time, in the widest vectors that exist. All widths give the same bits.
//!
//! Left to the compiler, the networks' loops became gathers and branches, and ran many times slower.
#![allow(unsafe_code)]

use bytemuck::{Pod, Zeroable};

pub const LANES: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);
}

/// A value of this trait is proof that its instructions exist.
pub trait Simd: Copy {
    /// Whether its registers hold eight sums and what is added to them.
    const IS_ROOMY: bool;

    fn splat(self, value: f32) -> Lanes;

    /// `sum + a * b`, rounded once.
    fn add_product(self, sum: Lanes, a: Lanes, b: Lanes) -> Lanes;

    /// `yes` where `a <= b`, and `no` elsewhere, as where either is NaN.
    fn if_at_most(self, a: Lanes, b: Lanes, yes: Lanes, no: Lanes) -> Lanes;

    /// Adds the halves, then the halves of that, and so on.
    fn total(self, lanes: Lanes) -> f32;

    #[inline(always)]
    fn add_scaled(self, sum: Lanes, factor: f32, lanes: Lanes) -> Lanes {
        self.add_product(sum, self.splat(factor), lanes)
    }

    #[inline(always)]
    fn add(self, a: Lanes, b: Lanes) -> Lanes {
        self.add_scaled(a, 1.0, b)
    }

    /// NaN stays NaN.
    #[inline(always)]
    fn relu(self, lanes: Lanes) -> Lanes {
        self.if_at_most(lanes, Lanes::ZERO, Lanes::ZERO, lanes)
    }
}

/// Evaluates `$body` with `$simd` bound to the widest [`Simd`]. What it calls must be inlined.
macro_rules! with_simd {
    (|$simd:ident| $body:expr) => {
        'done: {
            #[cfg(target_arch = "x86_64")]
            if let Some($simd) = $crate::lanes::x86::Avx512::found() {
                break 'done $simd.run(
                    #[inline(always)]
                    || $body,
                );
            } else if let Some($simd) = $crate::lanes::x86::Avx2::found() {
                break 'done $simd.run(
                    #[inline(always)]
                    || $body,
                );
            }
            let $simd = $crate::lanes::Portable;
            $body
        }
    };
}
pub(crate) use with_simd;

#[derive(Clone, Copy)]
pub struct Portable;

impl Simd for Portable {
    const IS_ROOMY: bool = false;

    #[inline(always)]
    fn splat(self, value: f32) -> Lanes {
        Lanes([value; LANES])
    }

    #[inline(always)]
    fn add_product(self, sum: Lanes, a: Lanes, b: Lanes) -> Lanes {
        Lanes(std::array::from_fn(|at| {
            a.0[at].mul_add(b.0[at], sum.0[at])
        }))
    }

    #[inline(always)]
    fn if_at_most(self, a: Lanes, b: Lanes, yes: Lanes, no: Lanes) -> Lanes {
        let pick =
            |at: usize| std::hint::select_unpredictable(a.0[at] <= b.0[at], yes.0[at], no.0[at]);
        Lanes(std::array::from_fn(pick))
    }

    #[inline(always)]
    fn total(self, Lanes(mut sums): Lanes) -> f32 {
        for half in [8, 4, 2, 1] {
            (0..half).for_each(|at| sums[at] += sums[at + half]);
        }
        sums[0]
    }
}

// SAFETY: throughout, `self` can only come from `found`, which has seen the features.
#[cfg(target_arch = "x86_64")]
pub mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Lanes, Simd};
    use crate::cpu::{Vectors, WIDEST_VECTORS, with_avx2, with_avx512};

    #[derive(Clone, Copy)]
    pub struct Avx512(());

    impl Avx512 {
        pub fn found() -> Option<Self> {
            matches!(*WIDEST_VECTORS, Vectors::Avx512).then_some(Self(()))
        }

        pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
            unsafe { with_avx512(work) }
        }
    }

    impl Simd for Avx512 {
        const IS_ROOMY: bool = true;

        #[inline(always)]
        fn splat(self, value: f32) -> Lanes {
            cast(unsafe { _mm512_set1_ps(value) })
        }

        #[inline(always)]
        fn add_product(self, sum: Lanes, a: Lanes, b: Lanes) -> Lanes {
            cast(unsafe { _mm512_fmadd_ps(cast(a), cast(b), cast(sum)) })
        }

        #[inline(always)]
        fn if_at_most(self, a: Lanes, b: Lanes, yes: Lanes, no: Lanes) -> Lanes {
            let holds = unsafe { _mm512_cmp_ps_mask::<_CMP_LE_OQ>(cast(a), cast(b)) };
            cast(unsafe { _mm512_mask_blend_ps(holds, cast(no), cast(yes)) })
        }

        #[inline(always)]
        fn total(self, lanes: Lanes) -> f32 {
            Avx2(()).total(lanes)
        }
    }

    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        pub fn found() -> Option<Self> {
            matches!(*WIDEST_VECTORS, Vectors::Avx2).then_some(Self(()))
        }

        pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
            unsafe { with_avx2(work) }
        }
    }

    #[inline(always)]
    fn halves(lanes: Lanes) -> [__m256; 2] {
        cast(lanes)
    }

    impl Simd for Avx2 {
        const IS_ROOMY: bool = false;

        #[inline(always)]
        fn splat(self, value: f32) -> Lanes {
            cast([unsafe { _mm256_set1_ps(value) }; 2])
        }

        #[inline(always)]
        fn add_product(self, sum: Lanes, a: Lanes, b: Lanes) -> Lanes {
            let (sum, a, b) = (halves(sum), halves(a), halves(b));
            cast(unsafe {
                [
                    _mm256_fmadd_ps(a[0], b[0], sum[0]),
                    _mm256_fmadd_ps(a[1], b[1], sum[1]),
                ]
            })
        }

        #[inline(always)]
        fn if_at_most(self, a: Lanes, b: Lanes, yes: Lanes, no: Lanes) -> Lanes {
            let (a, b, yes, mut picks) = (halves(a), halves(b), halves(yes), halves(no));
            for at in 0..2 {
                let holds = unsafe { _mm256_cmp_ps::<_CMP_LE_OQ>(a[at], b[at]) };
                picks[at] = unsafe { _mm256_blendv_ps(picks[at], yes[at], holds) };
            }
            cast(picks)
        }

        #[inline(always)]
        fn total(self, lanes: Lanes) -> f32 {
            let [low, high] = halves(lanes);
            unsafe {
                let eight = _mm256_add_ps(low, high);
                let four = _mm_add_ps(
                    _mm256_castps256_ps128(eight),
                    _mm256_extractf128_ps::<1>(eight),
                );
                let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
                _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
            }
        }
    }
}
