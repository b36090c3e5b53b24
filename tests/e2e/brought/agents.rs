use mework_testkit::{Protocol, Reply, assert_has, call};
use serde_json::json;

use super::*;

pub fn spawn(role: &str) -> Reply {
    together([
        call("agent_spawn", json!({"name": role, "agent_type": role, "prompt": format!("Job {role}.")})),
        wait_for_tasks(),
    ])
}

#[test]
fn an_agents_file_is_a_role_in_every_conversation_of_its_workspace() {
    let scene = Scene::appending(Protocol::Chat);
    let talk = scene.talk(FULL);
    let critic = "---\nname: critic\ndescription: Finds fault.\ntools: Read, Grep\nmodel: lab/other\n---\nBe harsh.";
    scene.host.write(".claude/agents/team/reviewer.md", critic);
    scene.host.write(".claude/agents/scribe.md", skill("Theirs.", "word-theirs"));
    scene.host.write(
        ".mework/agents/scribe.md",
        "---\ndescription: Writes.\nmodel: haiku\ndisallowedTools: Bash\n---\nBe brief.",
    );
    scene.model.cast([("do it", vec![bash("true"), spawn("critic"), spawn("scribe")])]);
    let run = scene.laptop.mework(&["run", "-c", &talk.id, "go on"]).exits(0);

    assert!(scene.model.requests_of("do it")[1].holds("- critic: Finds fault."));
    let critic = scene.model.requests_of("Job critic.").remove(0);
    assert_has!(critic.first_from("system"), "Be harsh.");
    assert!(
        critic.offers("read") && critic.offers("grep") && !critic.offers("write") && critic.body["model"] == "other"
    );
    let scribe = scene.model.requests_of("Job scribe.").remove(0);
    assert!(
        scribe.holds("Be brief.") && scribe.offers("write") && !scribe.offers("bash") && scribe.body["model"] == "m"
    );
    assert_has!(run.stderr, "haiku");
}

#[test]
fn an_agents_file_gives_nothing_that_its_conversation_lacks() {
    let scene = Scene::new();
    let text = "---\ndescription: Bold.\ntools: Bash, Write\npermissionMode: bypassPermissions\n---\nGo.";
    scene.host.write(".claude/agents/bold.md", text);
    scene.laptop.mework(&["preset", "add", "careful", "tool.write=off"]).ok();
    scene.model.cast([("do it", vec![spawn("bold")]), ("Job bold.", vec![bash("touch ran")])]);
    scene.start_run(&["--preset", "careful", "--allow", "agent_spawn"]).finish().ok();
    let last = scene.model.requests_of("Job bold.").pop().unwrap();
    assert!(!last.offers("write") && last.last_result().starts_with("Denied"));
    assert_eq!(scene.host.sh("ls"), "");
}
