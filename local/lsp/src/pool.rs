//! The servers that are running. Conversations share them.

use std::sync::{Arc, Mutex};

use mework_formats::lsp::LanguageServer;
use mework_shared::{HostPath, wire::Reach};
use tokio_util::task::TaskTracker;

use crate::server::{Launch, Server};

/// Past this, the least recently used is ended.
const MAX_SERVERS: usize = 16;

#[derive(Default)]
pub struct Pool {
    /// One that has failed stays until somebody has been told.
    servers: Mutex<Vec<Arc<Server>>>,
    tasks: TaskTracker,
}

fn is_in(server: &Server, machine_key: &str, root: &HostPath) -> bool {
    server.launch().host.key() == machine_key && server.launch().root == *root
}

/// One that may only read can't build, and so is of less use than another could be.
fn serves(server: &Server, declared: &LanguageServer, reach: Option<Reach>) -> bool {
    let own = server.launch();
    own.declared == *declared && (own.reach() != Some(Reach::Reading) || reach == Some(Reach::Reading))
}

impl Pool {
    pub fn running_in(&self, machine_key: &str, root: &HostPath) -> Vec<Arc<Server>> {
        let servers = self.servers.lock().unwrap();
        servers.iter().filter(|server| is_in(server, machine_key, root) && !server.has_ended()).cloned().collect()
    }

    /// One that will do for a caller who would start it with this reach.
    pub fn find(
        &self,
        machine_key: &str,
        root: &HostPath,
        declared: &LanguageServer,
        reach: Option<Reach>,
    ) -> Option<Arc<Server>> {
        self.running_in(machine_key, root).into_iter().find(|server| serves(server, declared, reach))
    }

    /// It takes the place of the workspace's other server of that name, unless that one has just been started alike.
    pub fn start(&self, launch: Launch) -> Arc<Server> {
        let mut servers = self.servers.lock().unwrap();
        let is_its_place = |server: &Arc<Server>| {
            is_in(server, launch.host.key(), &launch.root) && server.launch().declared.name == launch.declared.name
        };
        if let Some(at) = servers.iter().position(is_its_place) {
            let other = &servers[at];
            if !other.has_ended()
                && other.launch().declared == launch.declared
                && other.launch().reach() == launch.reach()
            {
                return other.clone();
            }
            servers.remove(at).end(String::new());
        }
        servers.sort_by_key(|server| (!server.has_ended(), server.last_used()));
        if servers.len() >= MAX_SERVERS {
            servers.remove(0).end(String::new());
        }
        let server = Server::start(launch, &self.tasks);
        servers.push(server.clone());
        server
    }

    /// For work at the sandboxed level, whose edits such a server would build outside the sandbox. Returns their names.
    pub fn end_unconfined(&self, machine_key: &str, root: &HostPath) -> Vec<String> {
        let mut names = Vec::new();
        for server in self.servers.lock().unwrap().iter().filter(|server| !server.has_ended()) {
            let launch = server.launch();
            let overlaps = launch.root.below(root).is_some() || root.below(&launch.root).is_some();
            if launch.host.key() == machine_key
                && overlaps
                && launch.sandbox.is_none()
                && !launch.is_for_the_sandboxed_level
            {
                server.end(String::new());
                names.push(launch.declared.name.clone());
            }
        }
        names
    }

    /// Why servers of this workspace have failed. Each is given once.
    pub fn take_faults(&self, machine_key: &str, root: &HostPath) -> Vec<String> {
        let mut servers = self.servers.lock().unwrap();
        let ended = servers.extract_if(.., |server| is_in(server, machine_key, root) && server.has_ended());
        ended.filter_map(|server| server.fault()).collect()
    }

    /// When this returns, each host has been sent word.
    pub async fn close_all(&self) {
        for server in self.servers.lock().unwrap().drain(..) {
            server.end(String::new());
        }
        self.tasks.close();
        self.tasks.wait().await;
    }
}
