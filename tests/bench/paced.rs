//! A model that Codex shows word by word.
//!
//! The test kit's opens a message without its role and content, and Codex then shows nothing until it is whole.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

/// For the body of a request, the reply and the time between its words.
type Script = fn(&Value) -> (String, Duration);

/// Serves the Responses protocol until the process ends. Returns its URL.
pub fn serve(script: Script) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            thread::spawn(move || answer(&socket, script));
        }
    });
    url
}

fn answer(mut socket: &TcpStream, script: Script) -> io::Result<()> {
    let Ok(request) = serde_json::from_slice(&read_body(socket)?) else {
        return socket.write_all(b"HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n");
    };
    let (text, pause) = script(&request);
    socket.set_nodelay(true)?;
    socket.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")?;
    let mut send = |event: Value| socket.write_all(format!("data: {event}\n\n").as_bytes());

    let mut item = json!({"type": "message", "id": "message", "role": "assistant", "content": []});
    send(json!({"type": "response.created", "response": {"id": "response"}}))?;
    send(json!({"type": "response.output_item.added", "output_index": 0, "item": item}))?;
    for word in text.split_inclusive(' ') {
        send(json!({"type": "response.output_text.delta", "output_index": 0, "delta": word}))?;
        thread::sleep(pause);
    }
    item["content"] = json!([{"type": "output_text", "text": text, "annotations": []}]);
    send(json!({"type": "response.output_item.done", "output_index": 0, "item": item}))?;
    let usage = json!({"input_tokens": 100, "output_tokens": 10, "total_tokens": 110});
    send(json!({"type": "response.completed", "response": {"id": "response", "output": [item], "usage": usage}}))
}

fn read_body(socket: &TcpStream) -> io::Result<Vec<u8>> {
    let mut reader = BufReader::new(socket);
    let mut body = Vec::new();
    for line in reader.by_ref().lines() {
        let line = line?.to_lowercase();
        if line.is_empty() {
            break;
        }
        if let Some(length) = line.strip_prefix("content-length:") {
            body.resize(length.trim().parse().unwrap(), 0);
        }
    }
    reader.read_exact(&mut body)?;
    Ok(body)
}
