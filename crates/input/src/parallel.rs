//! Work on several cores whose results are used in order.

use std::num::NonZero;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

/// How many threads can run at once.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// Runs one thread for each of `workers`. They take jobs from `next` in turn and do the `work` at the
/// same time, while the caller's thread `consume`s the results in the order of the jobs.
///
/// Workers stay only a few jobs ahead of the consumer, and stop when it fails.
pub fn in_order<Worker: Send, Job, Done: Send, Error>(
    workers: &mut [Worker],
    next: impl FnMut(&mut Worker) -> Option<Job> + Send,
    work: impl Fn(&mut Worker, Job) -> Done + Sync,
    mut consume: impl FnMut(Done) -> Result<(), Error>,
) -> Result<(), Error> {
    let (promise, promised) = mpsc::sync_channel(4 * workers.len());
    let source = Arc::new(Mutex::new((next, promise)));
    thread::scope(|scope| {
        for worker in workers {
            let (source, work) = (source.clone(), &work);
            scope.spawn(move || -> Option<()> {
                loop {
                    let (deliver, delivery) = mpsc::sync_channel(1);
                    let job = {
                        let (next, promise) = &mut *source.lock().ok()?;
                        let job = next(worker)?;
                        promise.send(delivery).ok()?;
                        job
                    };
                    deliver.send(work(worker, job)).ok()?;
                }
            });
        }
        drop(source);
        // A delivery fails only if its worker panicked, and the scope then passes the panic on.
        promised.into_iter().map_while(|delivery| delivery.recv().ok()).try_for_each(&mut consume)
    })
}
