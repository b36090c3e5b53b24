//! One attempt to reach a machine, and its dealings with the user.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use mework_protocol::machines::{Notice, Prompt, PromptKind};

use crate::{Caller, ErrorKind, error::Failure};

#[derive(Clone)]
pub struct Login {
    pub caller: Caller,
    pub machine: String,
    prompts: Arc<Prompts>,
}

#[derive(Default)]
struct Prompts {
    asked: AtomicUsize,
    closed: AtomicUsize,
}

impl Login {
    pub fn new(caller: &Caller, machine: &str) -> Self {
        Self { caller: caller.clone(), machine: machine.into(), prompts: Arc::default() }
    }

    /// `needed` says what the prompt is for, in case there is nobody to ask.
    pub async fn ask(&self, kind: PromptKind, text: String, needed: &str) -> Result<String, Failure> {
        let unanswered =
            || ErrorKind::NeedsInput.because(format!("{needed}; run `mework connect` on it at a terminal"));
        let attendant =
            self.caller.attendant.as_ref().filter(|attendant| attendant.can_ask()).ok_or_else(unanswered)?;
        self.prompts.asked.fetch_add(1, SeqCst);
        let answer = attendant.ask(Prompt { machine: self.machine.clone(), kind, text }).await;
        self.prompts.closed.fetch_add(1, SeqCst);
        answer.ok_or_else(unanswered)
    }

    pub fn tell(&self, text: &str) {
        if !text.trim().is_empty() {
            self.caller.notify(Notice::Message { machine: self.machine.clone(), text: text.trim_end().into() });
        }
    }

    pub fn took_typing(&self) -> bool {
        self.prompts.asked.load(SeqCst) > 0
    }

    /// A timeout that starts again whenever the user was being asked something.
    pub async fn within<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        loop {
            let closed_before = self.prompts.closed.load(SeqCst);
            match tokio::time::timeout(limit, &mut work).await {
                Ok(result) => return Some(result),
                Err(_) if self.prompts.asked.load(SeqCst) == closed_before => return None,
                Err(_) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::BoxFuture;

    use super::*;
    use crate::Attendant;

    struct SlowTypist;

    impl Attendant for SlowTypist {
        fn notify(&self, _: Notice) {}

        fn can_ask(&self) -> bool {
            true
        }

        fn ask(&self, _: Prompt) -> BoxFuture<'_, Option<String>> {
            Box::pin(async {
                tokio::time::sleep(Duration::from_secs(300)).await;
                Some("123456".into())
            })
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_timeout_waits_for_the_user_but_not_for_the_host() {
        let caller = Caller {
            variables: Arc::default(),
            ssh_config: None,
            hosts: Arc::default(),
            names: Arc::default(),
            attendant: Some(Arc::new(SlowTypist)),
        };
        let (login, limit) = (Login::new(&caller, "SSH: box"), Duration::from_secs(20));
        let answer = login.within(limit, login.ask(PromptKind::Secret, "Code: ".into(), "a code")).await;
        assert_eq!(answer.unwrap().unwrap(), "123456");
        assert_eq!(login.within(limit, std::future::pending::<()>()).await, None);
    }
}
