//! Whose commands started which processes, so that all of one conversation's can be ended together.
//!
//! A process is found by its session, which `env -i` doesn't shed, and by a variable, which `setsid` doesn't.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::Duration,
};

use mework_shared::Id;

use super::job::GRACE_BEFORE_KILL;
use crate::{sys::Group, work::blocking};

pub const OWNER_VARIABLE: &str = "MEWORK_CONVERSATION";
const MAX_GROUPS: usize = 4096;
const SEARCH_PATIENCE: Duration = Duration::from_secs(30);
const CHECK_EVERY: Duration = Duration::from_millis(20);

#[derive(Clone, Default)]
pub struct Offspring(Arc<Mutex<VecDeque<(Id, Group)>>>);

impl Offspring {
    pub fn note(&self, owner: Id, group: &Group) {
        let mut groups = self.0.lock().unwrap();
        if groups.len() == MAX_GROUPS {
            groups.pop_front();
        }
        groups.push_back((owner, group.clone()));
    }

    /// An empty group's number may soon be another's.
    pub fn forget_ended(&self) {
        self.0.lock().unwrap().retain(|(_, group)| group.is_alive());
    }

    /// Returns once they are gone.
    pub async fn end(&self, owner: Id) {
        self.forget_ended();
        let own = |(known, group): &(Id, Group)| (*known == owner).then(|| group.clone());
        let mut groups: Vec<Group> = self.0.lock().unwrap().iter().filter_map(own).collect();
        groups.extend(marked(owner).await);
        let kills: Vec<_> = groups.iter().map(Group::terminate).collect();
        until_gone(&groups).await;
        kills.into_iter().for_each(|kill| kill());
        groups.extend(marked(owner).await.into_iter().inspect(Group::kill));
        until_gone(&groups).await;
    }
}

/// Reading the variables of a process that is stuck on a mount can get stuck too. Then sessions alone have to do.
async fn marked(owner: Id) -> Vec<Group> {
    let found = blocking(move || Group::with_variable(&format!("{OWNER_VARIABLE}={owner}")));
    tokio::time::timeout(SEARCH_PATIENCE, found).await.unwrap_or_default()
}

/// These are not our children, so there is no event to wait for.
async fn until_gone(groups: &[Group]) {
    let all_gone = async {
        while groups.iter().any(Group::is_alive) {
            tokio::time::sleep(CHECK_EVERY).await;
        }
    };
    let _ = tokio::time::timeout(GRACE_BEFORE_KILL, all_gone).await;
}
