//! The controller's memory when images are large, and when they are many.

use base64::prelude::*;
use mework_testkit::{Reply, pictures, say};
use serde_json::json;

use crate::{Bench, measure::time};

const MOST_MEGABYTES: f64 = 400.0;
const READS: usize = 6;
const IMAGES: u64 = 200;
const CLIENTS: usize = 20;

impl Bench<'_> {
    pub fn images(&self) {
        self.large_images();
        self.many_images();
    }

    fn large_images(&self) {
        self.host.write("huge.png", pictures::plain(9_000));
        let reads = (0..READS).fold(Reply::default(), |reply, _| reply.and("read", json!({"path": "huge.png"})));
        self.model.then(reads).then(say("Done."));
        time(self.mework(&["run", "-w", "devbox:project", "go"]));
        let results = self.model.last_request().results;
        assert_eq!(results.iter().filter(|result| result.contains("huge.png, 9000×9000")).count(), READS);
        let what = "Six reads of a 9000×9000 PNG in one reply: the controller";
        self.report.size(what, self.controller_memory("VmHWM"), MOST_MEGABYTES);
    }

    fn many_images(&self) {
        let opened = self.laptop.api("open", json!({"workspaces": ["devbox:project"]}));
        let id = opened["id"].as_str().unwrap();
        let mut base64_bytes = 0;
        for seed in 0..IMAGES {
            let base64 = BASE64_STANDARD.encode(pictures::noise(seed));
            base64_bytes += base64.len() as u64;
            let message =
                json!({"kind": "user", "text": "look", "images": [{"media_type": "image/png", "base64": base64}]});
            self.laptop.api("edit", json!({"conversation": id, "action": "insert", "message": message}));
        }
        self.laptop.mework(&["shutdown"]).ok();
        self.laptop.mework(&["rules"]).ok();

        let request = json!({"command": "conversation", "conversation": id});
        let answers: Vec<_> = (0..CLIENTS).map(|_| self.laptop.start_post(&request)).collect();
        std::thread::scope(|threads| {
            for mut answer in answers {
                threads
                    .spawn(move || assert!(std::io::copy(&mut answer, &mut std::io::sink()).unwrap() > base64_bytes));
            }
        });
        let (_, client) = self.time_and_peak(self.mework(&["conversation", "show", id, "--json"]));
        let what = "20 clients get all of a conversation of 200 images: the controller";
        self.report.size(what, self.controller_memory("VmHWM"), MOST_MEGABYTES);
        self.report.size("`conversation show --json` of it: the client", client, 64.0);
    }
}
