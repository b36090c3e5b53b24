//! Users keep working while things break around them. Afterwards, all that they were told must be true.
//!
//! The arguments are the number of faults, and the seed that chooses them.

mod audit;
mod faults;
mod model;
mod users;

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use mework_testkit::{HostOptions, Laptop, Model, Protocol, TestHost, enter_namespace, eventually, run};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{faults::Fault, model::Provider, users::Promises};

/// After this many, every user must get something done.
const FAULTS_IN_A_BURST: usize = 10;

struct World {
    laptop: Laptop,
    host: TestHost,
    model: Model,
    provider: Arc<Provider>,
    promises: Mutex<Promises>,
    is_over: AtomicBool,
}

fn main() {
    enter_namespace("--mount", ":");
    let mut numbers =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).map(|word| word.parse().expect("a number"));
    let (count, seed) = (numbers.next().unwrap_or(1_000), numbers.next().unwrap_or(1));
    let (world, began, mut random) = (World::new(), Instant::now(), StdRng::seed_from_u64(seed as u64));
    let (mut tally, mut memory) = (BTreeMap::<Fault, usize>::new(), Vec::new());
    let successes = users::ALL.map(|_| AtomicUsize::new(0));

    std::thread::scope(|scope| {
        let threads = users::ALL
            .iter()
            .zip(&successes)
            .map(|((_, work), successes)| scope.spawn(|| work(&world, &|| _ = successes.fetch_add(1, SeqCst))));
        let (threads, _ends_them) = (threads.collect::<Vec<_>>(), Ending(&world));
        for number in 1..=count {
            // Only a process that lives can show a leak.
            let spares_processes = number > count * 3 / 4;
            let choices: Vec<_> =
                Fault::ALL.into_iter().filter(|fault| !(spares_processes && fault.ends_a_process())).collect();
            let fault = *choices.choose(&mut random).unwrap();
            let [pause, lasting] = [(); 2].map(|()| Duration::from_millis(random.random_range(0..300)));
            // The moment of a fault is an input here, not a wait for anything.
            std::thread::sleep(pause);
            fault.strike(&world, lasting, &mut random);
            *tally.entry(fault).or_default() += 1;

            if number % FAULTS_IN_A_BURST == 0 || number == count {
                let before = successes.each_ref().map(|count| count.load(SeqCst));
                let stuck = || {
                    assert!(threads.iter().all(|thread| !thread.is_finished()), "a user has found a fault");
                    let waiting = (0..before.len()).filter(|at| successes[*at].load(SeqCst) == before[*at]);
                    waiting.map(|at| users::ALL[at].0).collect::<Vec<_>>()
                };
                eventually(stuck, [""; 0]);
                world.model.forget_requests();
                memory.extend(spares_processes.then(|| audit::memory(&world)));
                eprintln!("{number} faults, {} s", began.elapsed().as_secs());
            }
        }
    });
    println!("Seed {seed}, {count} faults in {} s: {tally:?}", began.elapsed().as_secs());
    audit::everything(&world, &memory);
}

/// Lets the users finish, also after a panic.
struct Ending<'a>(&'a World);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, SeqCst);
    }
}

impl World {
    /// Both homes are small disks. The host's `/tmp`, where effects are counted, never fills.
    fn new() -> Self {
        let setup = "mount -o remount,size=400m /home; cd project; for name in talk task; do git init -q $name; done";
        let shared_folder = std::path::Path::new(env!("CARGO_BIN_EXE_mework")).parent();
        let host = TestHost::with(HostOptions { setup, shared_folder, ..HostOptions::USUAL });
        host.install_mework();
        let model = Model::start(Protocol::Chat);
        let (laptop, provider) = (Laptop::new(env!("CARGO_BIN_EXE_mework")), Arc::<Provider>::default());
        run(laptop.command("mount").args(["--mkdir", "-t", "tmpfs", "-o", "size=1g", "disk", ".mework"]));
        laptop.add_host("devbox", &host, "");
        laptop.add_model(&model, "max_retries = 1");
        laptop.append(".mework/config.toml", "[hosts.devbox]\ncontroller = true\n");
        laptop.mework(&["connect", "devbox"]).ok();
        let answering = provider.clone();
        model.improvise(move |request| answering.answer(request));
        Self { laptop, host, model, provider, promises: Mutex::default(), is_over: false.into() }
    }

    /// Numbers a user's attempts, for as long as the run lasts.
    fn attempts(&self) -> impl Iterator<Item = usize> {
        (1..).take_while(|_| !self.is_over.load(SeqCst))
    }
}
