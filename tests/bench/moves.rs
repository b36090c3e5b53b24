//! A conversation's way to a controller on a host, and back.

use mework_testkit::say;

use crate::{
    Bench, ROUND_TRIP,
    measure::{median, time},
    report::Target,
};

impl Bench<'_> {
    pub fn moves(&self) {
        self.host.install_mework();
        self.laptop.append(".mework/config.toml", "[hosts.devbox]\ncontroller = true\n");
        let id = &self.conversation_of(1_000);
        self.model.then(say("Done."));
        time(self.mework(&["run", "-c", id, "go on"]));
        let move_to = |place| time(self.mework(&["conversation", "move", id, place]));
        move_to("devbox");
        self.host.network.shape(ROUND_TRIP, None);
        for (what, from, to) in [("to a host's controller", "local", "devbox"), ("back", "devbox", "local")] {
            let took = median(7, |_| {
                move_to(from);
                move_to(to)
            });
            let measured = [format!("{took:.0} ms"), String::new()];
            self.report.row(
                &format!("Moving 1,000 cards {what} at 50 ms"),
                measured,
                took,
                " ms",
                Target::AtMost(1_000.0),
            );
        }
    }
}
