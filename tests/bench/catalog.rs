//! A catalog of 200 skills, in round trips: what a delay on the link adds to the same work without one.

use std::time::{Duration, Instant};

use mework_testkit::say;

use crate::{
    Bench, ROUND_TRIP,
    measure::{median, milliseconds, time},
    report::Target,
};

impl Bench<'_> {
    pub fn catalog(&self) {
        self.host.sh(
            "for n in $(seq 200); do mkdir -p .mework/skills/skill-$n; { printf -- '---\\nname: skill-%s\\ndescription: ' $n; \
             seq -s ' ' -f 'use it for task %g,' 16; echo ---; seq -f 'Step %g of what the skill has to say.' 120; } \
             >.mework/skills/skill-$n/SKILL.md; done; echo 'Be careful.' >MEWORK.md",
        );
        let uses =
            (1..=10).flat_map(|number| ["--use".to_owned(), format!("skill:skill-{number}")]).collect::<Vec<_>>();
        self.model.then(say("Done."));
        time(
            self.mework(
                &[&["run", "-w", "devbox:project", "go"][..], &uses.iter().map(String::as_str).collect::<Vec<_>>()]
                    .concat(),
            ),
        );
        let id = self.laptop.api("conversations", serde_json::json!({}))[0]["id"].as_str().unwrap().to_owned();

        let [near, far] = [Duration::ZERO, ROUND_TRIP].map(|delay| {
            self.host.network.shape(delay, None);
            let loading = median(9, |_| time(self.mework(&["catalog", "-w", "devbox:project", "--json"])));
            let starting = median(9, |_| {
                self.model.then(say("Done."));
                let started = Instant::now();
                time(self.mework(&["run", "-c", &id, "go on"]));
                milliseconds(started, self.model.last_request().arrived)
            });
            [loading, starting]
        });
        let round_trip = ROUND_TRIP.as_secs_f64() * 1e3;
        let measured = |at: usize| [format!("{:.0} ms", far[at]), format!("{:.0} ms with no delay", near[at])];
        self.report.row(
            "Loading 200 skills, all of the time",
            measured(0),
            far[0] / round_trip,
            " round trips",
            Target::AtMost(2.0),
        );
        let trips = ((far[1] - near[1]) / round_trip).round();
        self.report.row(
            "Starting a turn with 10 of them selected, whole trips",
            measured(1),
            trips,
            " round trips",
            Target::AtMost(1.0),
        );
    }
}
