//! The sandboxed level, under each mechanism, as a user who is not root.

mod bounds;
mod builds;
mod cards;
mod network;

use mework_testkit::{HostOptions, Reply, Running, call, say};
use serde_json::json;

use crate::scene::*;

const SANDBOXED: &[&str] = &["--security", "sandboxed"];
/// The name `packages.test` leads to the host's own loopback, which is all the network that it has.
const NAMES: &str =
    "printf '127.0.0.1 localhost packages.test other.test\\n' >/run/hosts; mount --bind /run/hosts /etc/hosts";
const ISOLATED: HostOptions = HostOptions { has_own_network: true, setup: NAMES, ..HostOptions::USUAL };

#[derive(Clone, Copy, PartialEq)]
pub enum Kernel {
    Namespaces,
    /// As Ubuntu 24.04.
    Landlock,
    /// As Docker, where the agent can't borrow a command's socket either.
    Container,
}

impl Kernel {
    fn scene(self, options: HostOptions) -> Scene {
        match self {
            Self::Namespaces => Scene::on(options),
            Self::Landlock => Scene::lacking("namespaces", options),
            Self::Container => Scene::lacking("namespaces pidfd_getfd", options),
        }
    }

    fn confirm_on(self, scene: &Scene) {
        let sandbox = &scene.laptop.mework(&["connect", "devbox", "--json"]).json()["sandbox"];
        assert_eq!(sandbox["mechanism"], if self == Self::Namespaces { "namespaces" } else { "landlock" }, "{sandbox}");
    }

    fn connected(self) -> Scene {
        let scene = self.scene(ISOLATED);
        self.confirm_on(&scene);
        scene
    }
}

/// Makes a test of each function for each kernel.
macro_rules! on_each_kernel {
    ($($test:ident),+ $(,)?) => {
        $(mod $test {
            use $crate::sandbox::Kernel;

            #[test]
            fn namespaces() {
                super::$test(Kernel::Namespaces);
            }

            #[test]
            fn landlock() {
                super::$test(Kernel::Landlock);
            }

            #[test]
            fn container() {
                super::$test(Kernel::Container);
            }
        })+
    };
}
use on_each_kernel;

fn outside(command: &str) -> Reply {
    call("bash", json!({"command": command, "outside_sandbox": "it needs more"}))
}

/// The results of a turn with nobody to answer cards.
#[track_caller]
fn run_each(scene: &Scene, options: &[&str], commands: &[&str]) -> Vec<String> {
    for command in commands {
        scene.model.then(bash(command));
    }
    scene.model.then(say("Done."));
    scene.start_run(&[SANDBOXED, options].concat()).finish().ok();
    let results = scene.model.last_request().results;
    results[results.len() - commands.len()..].to_vec()
}

/// A service of the host's on port 8080, which serves `~/site`.
fn serve_site(scene: &Scene) -> Running {
    scene.host.write("../site/index.html", "from the host");
    let server = scene.start_exec("cd ../site; python3 -u -m http.server 8080 --bind 127.0.0.1 2>>../visits");
    server.stdout.wait_for("Serving HTTP");
    server
}
