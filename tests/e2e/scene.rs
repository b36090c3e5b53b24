use mework_testkit::{Finished, HostOptions, Laptop, Model, Protocol, Reply, Running, Terminal, TestHost, call, say};
use serde_json::{Value, json};

pub const PROJECT: &str = "devbox:~/project";

pub fn laptop() -> Laptop {
    Laptop::new(env!("CARGO_BIN_EXE_mework"))
}

pub fn bash(command: &str) -> Reply {
    call("bash", json!({"command": command}))
}

pub fn read(path: &str) -> Reply {
    call("read", json!({"path": path}))
}

pub fn write(path: &str, content: &str) -> Reply {
    call("write", json!({"path": path, "content": content}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit", json!({"path": path, "old_text": old, "new_text": new}))
}

/// One reply with all of their calls.
pub fn together<const N: usize>(replies: [Reply; N]) -> Reply {
    Reply { calls: replies.into_iter().flat_map(|reply| reply.calls).collect(), ..Reply::default() }
}

/// A laptop that knows one host, `devbox`, and one model.
pub struct Scene {
    pub laptop: Laptop,
    pub host: TestHost,
    pub model: Model,
}

impl Scene {
    pub fn new() -> Self {
        Self::speaking(Protocol::Chat, "")
    }

    pub fn speaking(protocol: Protocol, provider_settings: &str) -> Self {
        Self::of(TestHost::start(), protocol, provider_settings)
    }

    pub fn on(options: HostOptions) -> Self {
        Self::of(TestHost::with(options), Protocol::Chat, "")
    }

    fn of(host: TestHost, protocol: Protocol, provider_settings: &str) -> Self {
        let (laptop, model) = (laptop(), Model::start(protocol));
        laptop.add_host("devbox", &host, "");
        laptop.add_model(&model, provider_settings);
        Self { laptop, host, model }
    }

    #[track_caller]
    pub fn tool(&self, name: &str, arguments: Value) -> Finished {
        self.laptop.start(&["tool", PROJECT, name, "-"]).with_input(arguments.to_string()).finish()
    }

    #[track_caller]
    pub fn shell(&self, command: &str) -> Finished {
        self.tool("bash", json!({"command": command}))
    }

    #[track_caller]
    pub fn exec(&self, command: &str) -> Finished {
        self.start_exec(command).finish()
    }

    pub fn start_exec(&self, command: &str) -> Running {
        self.laptop.start(&["exec", PROJECT, "--", command])
    }

    pub fn start_run(&self, options: &[&str]) -> Running {
        self.laptop.start(&[&["run", "-w", PROJECT], options, &["do it"]].concat())
    }

    pub fn run_in_terminal(&self, options: &[&str]) -> Terminal {
        self.laptop.in_terminal(&[&["run", "-w", PROJECT], options, &["do it"]].concat())
    }

    /// A whole turn of these replies. Returns every tool result that the model has been given.
    #[track_caller]
    pub fn results_of<const N: usize>(&self, options: &[&str], replies: [Reply; N]) -> Vec<String> {
        for reply in replies.into_iter().chain([say("Done.")]) {
            self.model.then(reply);
        }
        self.start_run(options).finish().ok();
        self.model.last_request().results
    }

    pub fn latest_conversation(&self) -> String {
        self.laptop.mework(&["conversation", "list", "--json"]).json()[0]["id"].as_str().unwrap().into()
    }

    pub fn jobs(&self) -> Vec<Value> {
        self.laptop.mework(&["jobs", "--json"]).json().as_array().unwrap().clone()
    }
}

pub const FULL: &[&str] = &["--security", "full"];
