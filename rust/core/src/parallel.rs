//! A private thread pool, made on first use in each process.

use std::ops::{AddAssign, Range};
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::Result;

/// Smaller inputs stay on the calling thread: torch's idle threads spin and slow a second pool.
const MIN_PARALLEL_ROWS: usize = 1 << 17;

/// Rows per task. It is fixed, so that sums combine in one order on any number of threads.
pub const CHUNK: usize = 1 << 16;

struct ProcessPool {
    process: u32,
    pool: Option<ThreadPool>,
}

/// A forked child inherits the pool but not its threads, so it makes its own. There is no lock,
/// because the child could inherit that too, held by a thread that no longer exists.
#[allow(unsafe_code)]
fn pool() -> Option<&'static ThreadPool> {
    static CURRENT: AtomicPtr<ProcessPool> = AtomicPtr::new(std::ptr::null_mut());
    let process = std::process::id();
    loop {
        let seen = CURRENT.load(Ordering::Acquire);
        // SAFETY: the pointer is null or comes from the `Box::leak` below, and is never freed.
        match unsafe { seen.as_ref() } {
            Some(current) if current.process == process => return current.pool.as_ref(),
            _ => {
                let pool = ThreadPoolBuilder::new().build().ok();
                let fresh = Box::leak(Box::new(ProcessPool { process, pool }));
                if CURRENT
                    .compare_exchange(seen, fresh, Ordering::AcqRel, Ordering::Acquire)
                    .is_err()
                {
                    fresh.pool = None;
                }
            }
        }
    }
}

/// Runs `work` on each task of a job over `rows` rows, and returns the results in order.
pub fn map<I: Send, R: Send>(
    rows: usize,
    tasks: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> R + Sync,
) -> Vec<R> {
    map_with_scratch(rows, tasks, |(): &mut (), task| work(task))
}

/// Like [`map`], with a buffer that successive tasks on one thread reuse.
pub fn map_with_scratch<I: Send, S: Default, R: Send>(
    rows: usize,
    tasks: impl IntoIterator<Item = I>,
    work: impl Fn(&mut S, I) -> R + Sync,
) -> Vec<R> {
    let spread = |tasks: Vec<I>| tasks.into_par_iter().map_init(S::default, &work).collect();
    if rows >= MIN_PARALLEL_ROWS {
        if rayon::current_thread_index().is_some() {
            return spread(tasks.into_iter().collect());
        }
        if let Some(pool) = pool() {
            let tasks = tasks.into_iter().collect();
            return pool.install(|| spread(tasks));
        }
    }
    let mut scratch = S::default();
    let tasks = tasks.into_iter();
    tasks.map(|task| work(&mut scratch, task)).collect()
}

/// Like [`map`], for jobs as short as a training step. The calling thread works too, and then waits
/// awake for a moment, since waking a thread takes a tenth of such a job.
pub fn shared<I: Send, R: Send>(
    tasks: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> R + Sync,
) -> Vec<R> {
    const AWAKE: Duration = Duration::from_micros(500);
    const POISONED: &str = "no task runs under the lock";
    let tasks: Vec<_> = tasks.into_iter().collect();
    let Some(pool) = (tasks.len() > 1).then(pool).flatten() else {
        return tasks.into_iter().map(work).collect();
    };
    let helpers = tasks.len().min(pool.current_num_threads()) - 1;
    let mut results: Vec<_> = tasks.iter().map(|_| None).collect();
    let (queue, busy) = (
        Mutex::new(tasks.into_iter().zip(&mut results)),
        AtomicUsize::new(helpers),
    );
    let next = || queue.lock().expect(POISONED).next();
    let drain = || std::iter::from_fn(next).for_each(|(task, result)| *result = Some(work(task)));
    pool.in_place_scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(|_| {
                drain();
                busy.fetch_sub(1, Ordering::Release);
            });
        }
        drain();
        let since = Instant::now();
        while busy.load(Ordering::Acquire) > 0 && since.elapsed() < AWAKE {
            std::thread::yield_now();
        }
    });
    drop(queue);
    results.into_iter().flatten().collect()
}

/// Cuts `range` into consecutive pieces of `size`; the last may be shorter.
pub fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range
        .step_by(size)
        .map(move |start| start..end.min(start + size))
}

/// Rows per task, for a job in which each task fills a table of its own. More than two tables
/// would cost more to clear and add than they save.
pub fn share_of_two(rows: usize) -> usize {
    if rows >= MIN_PARALLEL_ROWS {
        rows.div_ceil(2)
    } else {
        rows.max(1)
    }
}

/// Adds up those tables, in order.
pub fn summed<T: Copy + AddAssign>(tables: Vec<Result<Vec<T>>>) -> Result<Vec<T>> {
    let mut tables = tables.into_iter();
    let mut total = tables.next().unwrap_or(Ok(Vec::new()))?;
    for table in tables {
        (total.iter_mut().zip(table?)).for_each(|(total, value)| *total += value);
    }
    Ok(total)
}

/// Splits the first `size` values off `rest`.
pub fn take_front<'a, T>(rest: &mut &'a mut [T], size: usize) -> &'a mut [T] {
    let (front, back) = std::mem::take(rest).split_at_mut(size);
    *rest = back;
    front
}

/// The chunks of `values`, each with the rows that it covers.
pub fn chunks_mut<T>(values: &mut [T]) -> impl Iterator<Item = (Range<usize>, &mut [T])> {
    pieces(0..values.len(), CHUNK).zip(values.chunks_mut(CHUNK))
}
