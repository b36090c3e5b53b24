//! Large images, images that are stored apart from their timeline, and their space. The bench measures the memory.

use std::{
    io::{Cursor, Write},
    net::TcpStream,
};

use base64::prelude::*;
use mework_testkit::{Laptop, Protocol, assert_has, assert_lacks, pictures, say};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket, client::IntoClientRequest};

use crate::scene::*;

const MEGABYTE: u64 = 1_000_000;

fn whole(png: &[u8]) -> Value {
    json!({"media_type": "image/png", "base64": BASE64_STANDARD.encode(png)})
}

fn insert(talk: &Talk, image: &Value) -> Result<Value, Value> {
    let message = json!({"kind": "user", "text": "look", "images": [image]});
    talk.try_api("edit", json!({"action": "insert", "message": message}))
}

fn images_in(view: &Value) -> Vec<Value> {
    let entries = view["timeline"].as_array().unwrap().iter();
    let lists = entries.flat_map(|entry| [&entry["images"], &entry["result"]["images"]]);
    lists.filter_map(Value::as_array).flatten().cloned().collect()
}

/// With its log.
fn database_bytes(laptop: &Laptop) -> u64 {
    let files = [DATABASE.to_owned(), format!("{DATABASE}-wal")];
    files.iter().filter_map(|file| laptop.path(file).metadata().ok()).map(|file| file.len()).sum()
}

fn start_on_socket(laptop: &Laptop, command: &Value) -> WebSocket<TcpStream> {
    let endpoint = laptop.endpoint().unwrap();
    let address = format!("127.0.0.1:{}", endpoint["port"]);
    let mut request = format!("ws://{address}/api/socket").into_client_request().unwrap();
    let token = format!("Bearer {}", endpoint["token"].as_str().unwrap());
    request.headers_mut().insert("authorization", token.parse().unwrap());
    let (mut socket, _) = tungstenite::client(request, TcpStream::connect(address).unwrap()).unwrap();
    socket.send(Message::text(command.to_string())).unwrap();
    socket
}

/// The pixels of each JPEG in the model's last request.
fn jpegs_sent(scene: &Scene) -> Vec<image::RgbImage> {
    let body = scene.model.last_request().body.to_string();
    let texts = body.split("data:image/jpeg;base64,").skip(1).map(|rest| rest.split('"').next().unwrap());
    texts.map(|text| image::load_from_memory(&BASE64_STANDARD.decode(text).unwrap()).unwrap().into_rgb8()).collect()
}

#[test]
fn six_reads_of_a_huge_png_in_one_reply_each_give_the_picture() {
    let scene = Scene::new();
    scene.host.write("huge.png", pictures::plain(3_000));
    let results = scene.results_of(&[], [together([(); 6].map(|()| read("huge.png")))]);
    assert_eq!(results.iter().filter(|result| result.ends_with("huge.png, 3000×3000")).count(), 6, "{results:?}");
    let sizes: Vec<_> = jpegs_sent(&scene).iter().map(|picture| picture.dimensions()).collect();
    assert_eq!(sizes, [(2_000, 2_000); 6]);
}

#[test]
fn a_large_png_of_any_kind_keeps_its_picture_with_white_for_what_is_clear() {
    let scene = Scene::new();
    let is_left = |x: u32| x < 1_500;
    let clear = image::RgbaImage::from_fn(3_000, 30, |x, _| image::Rgba([0, 0, 0, if is_left(x) { 255 } else { 0 }]));
    let deep = image::ImageBuffer::from_fn(3_000, 30, |x, _| image::Luma([if is_left(x) { 0 } else { u16::MAX }]));
    for (name, picture) in [("clear.png", image::DynamicImage::from(clear)), ("deep.png", deep.into())] {
        let mut png = Cursor::new(Vec::new());
        picture.write_to(&mut png, image::ImageFormat::Png).unwrap();
        scene.host.write(name, png.into_inner());
    }
    scene.host.write("interlaced.png", interlaced_with_a_black_left_half());
    scene.results_of(&[], [together([read("clear.png"), read("deep.png"), read("interlaced.png")])]);
    let sent = jpegs_sent(&scene);
    assert_eq!(sent.len(), 3);
    for picture in sent {
        assert_eq!(picture.dimensions(), (2_000, 20));
        for (x, _, pixel) in picture.enumerate_pixels() {
            assert!(if x < 1_000 { pixel[0] < 20 } else { pixel[0] > 235 }, "{pixel:?} at {x}");
        }
    }
}

/// 3000×30. No encoder here writes Adam7, so its passes are laid out by hand.
fn interlaced_with_a_black_left_half() -> Vec<u8> {
    let passes = [[0, 0, 8, 8], [4, 0, 8, 8], [0, 4, 4, 8], [2, 0, 4, 4], [0, 2, 2, 4], [1, 0, 2, 2], [0, 1, 1, 2]];
    let mut rows = Vec::new();
    for [left, top, across, down] in passes {
        for _ in (top..30).step_by(down) {
            // The row's filter, which is none.
            rows.push(0);
            rows.extend((left..3_000).step_by(across).map(|x| if x < 1_500 { 0 } else { 255 }));
        }
    }
    let mut info = png::Info::with_size(3_000, 30);
    info.interlaced = true;
    let mut file = Vec::new();
    let mut writer = png::Encoder::with_info(&mut file, info).unwrap().write_header().unwrap();
    let mut compressed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    compressed.write_all(&rows).unwrap();
    writer.write_chunk(png::chunk::IDAT, &compressed.finish().unwrap()).unwrap();
    drop(writer);
    file
}

#[test]
fn an_image_that_would_take_more_than_the_budget_is_refused_with_advice() {
    let scene = Scene::new();
    let mut jpeg = Cursor::new(Vec::new());
    image::RgbImage::new(8, 8).write_to(&mut jpeg, image::ImageFormat::Jpeg).unwrap();
    let mut jpeg = jpeg.into_inner();
    // The height and the width, in the header of its frame.
    let frame = jpeg.windows(2).position(|marker| marker == [0xFF, 0xC0]).unwrap();
    jpeg[frame + 5..frame + 9].copy_from_slice(&[12_000_u16.to_be_bytes(); 2].concat());
    scene.host.write("huge.jpg", &jpeg[..]);
    let advice = "at 12000×12000 it takes 433 MB to decode, and the limit is 280 MB; make a smaller copy";
    assert_has!(scene.results_of(&[], [read("huge.jpg")])[0], advice);

    let file = scene.laptop.write("huge.jpg", jpeg);
    scene.start_run(&["--attach", file.to_str().unwrap()]).finish().fails_with(advice);

    let mut png = Cursor::new(Vec::new());
    image::GrayImage::new(1_000_001, 1).write_to(&mut png, image::ImageFormat::Png).unwrap();
    scene.host.write("wide.png", png.into_inner());
    assert_has!(scene.results_of(&[], [read("wide.png")])[0], "at 1000001×1 it is over the limit", "smaller copy");
}

#[test]
fn images_come_whole_unless_a_client_asks_for_references() {
    let scene = Scene::new();
    let image = whole(&pictures::noise(0));
    scene.host.write("noise.png", pictures::noise(0));
    scene.model.then(read("noise.png")).then(say("Done."));
    let events = scene.start_run(&["--json"]).finish().ok();
    assert!(events.contains(&image.to_string()));

    let talk = scene.latest();
    assert!(images_in(&talk.view()) == [image.clone()]);
    assert!(talk.cli("show", &["--json"]).json() == talk.view());
    talk.laptop.mework(&["shutdown"]).ok();
    let rows: String =
        database(&scene.laptop).query_row("SELECT group_concat(body) FROM entries", [], |row| row.get(0)).unwrap();
    assert_lacks!(rows, "base64");

    let stored = &images_in(&talk.api("conversation", json!({"image_references": true})))[0];
    assert_lacks!(stored, "base64");
    assert!(scene.laptop.api("image", json!({"reference": stored["reference"]})) == image);

    // A client can hand a reference back, but can't make one up.
    insert(&talk, stored).unwrap();
    talk.api("compose", json!({"text": "again", "images": [stored]}));
    assert!(images_in(&talk.view()) == [image.clone(), image.clone()]);
    assert!(talk.view()["composer"]["images"] == json!([image]));
    let unknown = json!({"media_type": "image/png", "reference": "0".repeat(64)});
    assert_has!(insert(&talk, &unknown).unwrap_err(), "wrong_call", "Attach it again");
    assert_has!(scene.laptop.try_api("image", json!({"reference": "0"})).unwrap_err(), "has no image 0");
    assert_eq!(images_in(&talk.view()).len(), 2);
}

#[test]
fn a_stored_image_reaches_the_model_whole_over_each_protocol_and_on_a_retry() {
    let image = whole(&pictures::noise(0));
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "");
        let talk = scene.talk(&[]);
        insert(&talk, &image).unwrap();
        scene.model.then(mework_testkit::Step::Error { status: 503, retry_after: Some(0), body: json!({}) });
        let request = talk.turn("what is it?", []);
        assert_eq!(scene.model.request_count(), 3);
        assert!(request.holds(image["base64"].as_str().unwrap()));
        assert!(request.headers.contains_key("content-length"));
    }
}

#[test]
fn clients_that_are_slow_to_read_hold_up_no_other_and_get_every_image() {
    let scene = Scene::new();
    let talk = scene.talk(&[]);
    let images: Vec<Value> = (0..40).map(|seed| whole(&pictures::noise(seed))).collect();
    for image in &images {
        insert(&talk, image).unwrap();
    }

    let request = json!({"command": "conversation", "conversation": talk.id});
    let sockets = [(); 2].map(|()| start_on_socket(&scene.laptop, &request));
    let posts = [(); 2].map(|()| scene.laptop.start_post(&request));
    // The answers are more than a socket's buffers take, so all four are now held up.
    assert!(images_in(&talk.view()) == images);
    for mut socket in sockets {
        let answer: Value = serde_json::from_str(socket.read().unwrap().to_text().unwrap()).unwrap();
        assert!(images_in(&answer["done"]) == images);
    }
    for post in posts {
        let response = std::io::read_to_string(post).unwrap();
        let answer: Value = serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap();
        assert!(images_in(&answer["done"]) == images);
    }
}

#[test]
fn an_image_is_stored_once_and_its_space_comes_back_with_its_last_user() {
    let scene = Scene::new();
    let talk = scene.talk(&[]);
    let images: Vec<Value> = (0..10).map(|seed| whole(&pictures::noise(seed))).collect();
    for image in &images {
        insert(&talk, image).unwrap();
    }
    let fork = scene.talk_of(talk.cli("fork", &[]).ok());
    let source = json!({"from": "conversation", "conversation": talk.id, "with_timeline": true});
    scene.laptop.api("add_preset", json!({"source": source, "name": "gallery"}));

    talk.cli("delete", &[]).ok();
    assert!((4 * MEGABYTE..6 * MEGABYTE).contains(&database_bytes(&scene.laptop)));
    assert!(images_in(&fork.view()) == images);
    fork.cli("delete", &[]).ok();
    let exported = scene.laptop.mework(&["preset", "export", "gallery"]).ok();
    assert!(images.iter().all(|image| exported.contains(image["base64"].as_str().unwrap())));
    let listed = scene.laptop.mework(&["preset", "list", "--json"]).ok();
    assert!(images.iter().all(|image| listed.contains(image["base64"].as_str().unwrap())));
    scene.laptop.mework(&["preset", "remove", "gallery"]).ok();
    assert!(database_bytes(&scene.laptop) < MEGABYTE / 2);
}

#[test]
fn the_space_of_removed_entries_and_of_deleted_text_comes_back_too() {
    let scene = Scene::new();
    let talk = scene.talk(&[]);
    let entry = insert(&talk, &whole(&pictures::noise(0))).unwrap();
    talk.cli("remove", &[&entry.to_string()]).ok();
    scene.laptop.mework(&["shutdown"]).ok();
    let before = database_bytes(&scene.laptop);
    talk.view();
    assert!(database_bytes(&scene.laptop) < before - 400_000);

    talk.api("edit", json!({"action": "insert", "message": {"kind": "user", "text": "word ".repeat(1_000_000)}}));
    assert!(database_bytes(&scene.laptop) > 5 * MEGABYTE);
    talk.cli("delete", &[]).ok();
    assert!(database_bytes(&scene.laptop) < MEGABYTE / 2);
}
