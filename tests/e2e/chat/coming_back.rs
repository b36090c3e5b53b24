//! Finding a conversation again, and how its last turn stands.

use mework_testkit::{assert_has, assert_lacks, say, worker};

use super::*;

#[test]
fn resume_lists_every_project_filters_and_shows_the_history_of_the_one_chosen() {
    let scene = Scene::new();
    assert_has!(scene.laptop.in_terminal(&["resume"]).exits(1), "there is no conversation to resume");
    scene.laptop.write("here/a", "");
    for (workspace, message, answer) in [(PROJECT, "mend the roof", "It is dry."), ("here", "weed the bed", "Weeded.")]
    {
        scene.model.then(say(answer));
        scene.laptop.mework(&["run", "-w", workspace, message]).ok();
    }
    scene.model.then(worker::hold());
    scene.laptop.mework(&["task", "dispatch", "--to", "w", "--task", "phased chore", "-w", PROJECT]).ok();
    scene.model.wait_for_request(3);

    let chat = scene.laptop.in_terminal(&["resume"]);
    let list = answer_card(&chat, "Resume a conversation", "devbox");
    assert_has!(chat.wait_for("1 in all"), "mend the roof");
    let row_of = |title: &str| list.lines().find(|row| row.contains(title)).expect(&list);
    assert_has!(row_of("mend the roof"), "finished", "just now", "SSH: devbox ~/project");
    assert_has!(row_of("weed the bed"), "Local ~/here");
    assert_eq!(list.matches("just now").count(), 2, "{list}");
    chat.press("\r");
    assert_lacks!(chat.wait_for("● It is dry."), "weed");
    assert_has!(chat.wait_for("· context "), "› mend the roof");

    let mut lost = scene.laptop.in_terminal(&["chat", "--continue"]);
    assert_has!(answer_card(&lost, "Resume a conversation", ESC), "mend the roof", "weed the bed");
    lost.exits(0);

    let piped = scene.laptop.mework(&["resume"]).exits(0);
    assert_has!(piped.stderr, "mework resume ID");
    assert_has!(piped.stdout, "mend the roof", "weed the bed");
    assert_lacks!(piped.stdout, "phased chore");
}

#[test]
fn running_waiting_and_interrupted_are_told_apart_and_an_interrupted_turn_offers_to_go_on() {
    let scene = Scene::new();
    let waiting = scene.talk(&[]);
    scene.model.then(bash("touch a"));
    waiting.send("ask me");
    waiting.wait_for_card();
    let running = scene.talk(&[]);
    scene.model.then(worker::hold());
    running.send("work on");
    scene.model.wait_for_request(4);
    let fork = scene.talk_of(running.cli("fork", &[]).ok().trim());
    let row_of = |talk: &Talk| {
        let list = scene.laptop.mework(&["conversation", "list"]).ok();
        list.lines().find(|row| row.starts_with(&talk.id)).expect(&list).to_owned()
    };
    assert_has!(row_of(&waiting), " waiting ");
    assert_has!(row_of(&running), " running ");
    assert_lacks!(row_of(&fork), "running", "interrupted");

    scene.laptop.kill_controller();
    assert_has!(row_of(&waiting), " waiting ");
    assert_has!(row_of(&running), " interrupted ");
    assert_lacks!(row_of(&fork), "running", "interrupted");
    assert_has!(running.cli("show", &[]).exits(0).stderr, "The last turn was interrupted");

    let chat = scene.laptop.in_terminal(&["resume"]);
    assert_has!(answer_card(&chat, "Resume a conversation", "interrupted\r"), "waiting", "interrupted");
    scene.model.then(say("Carried on."));
    answer_card(&chat, "The last turn was interrupted", "y");
    assert_has!(wait_for_turns(&chat, 1), "› work on", "Carried on.");
    assert_has!(row_of(&running), " finished ");
}

#[test]
fn a_chat_catches_up_when_another_client_starts_the_next_controller() {
    let scene = Scene::new();
    scene.model.then(bash("touch first")).then(bash("touch second"));
    let first = chat(&scene, &[]);
    first.press("go\r");
    first.wait_for("│ $ touch first");
    let second = chat(&scene, &["--continue"]);
    second.wait_for("│ $ touch first");
    scene.laptop.kill_controller();
    second.wait_for("○ SSH: devbox");
    answer_card(&first, "│ $ touch first", "y\r");
    assert_has!(second.wait_for("│ $ touch second"), "✓ Ran touch first");
}
