//! Who hears of damage that a command goes on past, such as one row of a list that can't be read.

use std::{
    cell::RefCell,
    collections::BTreeSet,
    fmt::Display,
    sync::{Mutex, PoisonError},
};

/// Different messages, to one client or to the log.
const MAX_REPORTS: usize = 20;
const AND_MORE: &str = "Local: more of the database can't be read. Run `mework doctor`";

tokio::task_local! {
    static LISTENER: Option<Listener>;
}

static LOGGED: Mutex<Reported> = Mutex::new(Reported::new());

struct Listener {
    tell: Box<dyn Fn(&str) + Send + Sync>,
    told: RefCell<Reported>,
}

/// A list that is being watched is read again and again, and each fault is still reported once.
struct Reported(BTreeSet<String>);

impl Reported {
    const fn new() -> Self {
        Self(BTreeSet::new())
    }

    fn tell_if_new(&mut self, message: &str, tell: impl FnOnce(&str)) {
        if self.0.contains(message) {
            return;
        }
        let message = if self.0.len() < MAX_REPORTS { message } else { AND_MORE };
        if self.0.insert(message.into()) {
            tell(message);
        }
    }
}

/// `tell` gets what is reported while `work` runs.
pub async fn reporting_damage<T>(tell: impl Fn(&str) + Send + Sync + 'static, work: impl Future<Output = T>) -> T {
    LISTENER.scope(Some(Listener { tell: Box::new(tell), told: RefCell::new(Reported::new()) }), work).await
}

/// What is reported during `work` goes to the log, even if a client is listening.
pub fn logging_damage<T>(work: impl FnOnce() -> T) -> T {
    LISTENER.sync_scope(None, work)
}

/// With no client to tell, it goes to the log.
pub fn report_damage(fault: impl Display) {
    let message = fault.to_string();
    tell_or_log(&message, &message);
}

pub(super) fn tell_or_log(message: &str, for_the_log: &str) {
    let told = LISTENER.try_with(|listener| {
        let listener = listener.as_ref()?;
        listener.told.borrow_mut().tell_if_new(message, &listener.tell);
        Some(())
    });
    if !matches!(told, Ok(Some(()))) {
        LOGGED
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .tell_if_new(for_the_log, |cause| tracing::error!(cause, "damage"));
    }
}
