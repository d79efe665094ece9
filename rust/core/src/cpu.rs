//! What the processor offers, chosen at run time so that one wheel runs everywhere.

/// Runs `work` compiled for the widest vectors that exist. Mark the closure, and what it calls,
/// `#[inline(always)]`: only inlined code is compiled again.
#[inline(always)]
#[allow(unsafe_code)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        // SAFETY: `WIDEST_VECTORS` found each of the features.
        match *WIDEST_VECTORS {
            Vectors::Avx512 => return unsafe { with_avx512(work) },
            Vectors::Avx2 => return unsafe { with_avx2(work) },
            Vectors::Portable => {}
        }
    }
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt,fma")]
pub fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt,fma")]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vpopcntdq")]
pub fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(target_arch = "x86_64")]
pub enum Vectors {
    Portable,
    Avx2,
    Avx512,
}

#[cfg(target_arch = "x86_64")]
pub static WIDEST_VECTORS: std::sync::LazyLock<Vectors> = std::sync::LazyLock::new(|| {
    macro_rules! has {
        ($($feature:tt),+) => { $(is_x86_feature_detected!($feature))&&+ };
    }
    // The variables let tests run the narrower code on any machine.
    let is_set = |name| std::env::var_os(name).is_some_and(|value| value == "1");
    if is_set("MILIFT_PORTABLE") || !has!("avx2", "bmi1", "bmi2", "popcnt", "fma", "f16c") {
        Vectors::Portable
    } else if is_set("MILIFT_NO_AVX512")
        || !has!(
            "avx512f",
            "avx512bw",
            "avx512dq",
            "avx512vl",
            "avx512vpopcntdq"
        )
    {
        Vectors::Avx2
    } else {
        Vectors::Avx512
    }
});

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch reads nothing and cannot fault.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
}

/// Starts loading what lies a page past `values` into the second-level cache. The processor's own
/// read-ahead falls behind when a loop also reads tables at random.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn read_ahead<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of_val(values)).step_by(64) {
        let address = values.as_ptr().cast::<i8>().wrapping_add(4096 + offset);
        // SAFETY: a prefetch reads nothing and cannot fault.
        unsafe { std::arch::x86_64::_mm_prefetch(address, std::arch::x86_64::_MM_HINT_T1) };
    }
}

/// Bit `i` is the lowest bit of `flags[i]`.
#[inline(always)]
#[allow(unsafe_code)]
pub fn low_bits(flags: &[u8; 64]) -> u64 {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_mm_movemask_epi8, _mm_slli_epi16};
        let mut bits = 0;
        for (at, &flags) in flags.as_chunks::<16>().0.iter().enumerate() {
            // SAFETY: every x86-64 processor has SSE2.
            let part = unsafe { _mm_movemask_epi8(_mm_slli_epi16(bytemuck::cast(flags), 7)) };
            bits |= (part as u64) << (16 * at);
        }
        bits
    }
    #[cfg(not(target_arch = "x86_64"))]
    (flags.iter().rev()).fold(0, |bits, &flag| bits << 1 | u64::from(flag & 1))
}
