//! A bare MCP client of `agentmux mcp` in a session's sandbox, which can also send what no SDK would.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::support::{PATIENCE, World};

pub struct Mcp {
    server: Child,
    lines: Receiver<String>,
    last_id: u64,
}

impl Mcp {
    pub fn of(world: &World, session: &str) -> Self {
        Self::running(world, session, &["agentmux", "mcp"])
    }

    /// A client of any server.
    pub fn running(world: &World, session: &str, server: &[&str]) -> Self {
        let mut client = Self::ungreeted(world, session, server);
        assert!(client.greet("2025-06-18")["serverInfo"]["name"].is_string());
        client
    }

    /// Proposes a version of the protocol, and gives the server's answer.
    pub fn greet(&mut self, version: &str) -> Value {
        let hello = json!({ "protocolVersion": version, "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        let answer = self.request("initialize", hello)["result"].take();
        self.notify("notifications/initialized", json!({}));
        answer
    }

    pub fn ungreeted(world: &World, session: &str, server: &[&str]) -> Self {
        let mut command = world.command(&[&["exec", session, "--"], server].concat());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (found, lines)) = (server.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| found.send(line))
        });
        Self { server, lines, last_id: 0 }
    }

    /// Closes the input, and gives every message that is still unread once the server has ended.
    pub fn hang_up(mut self) -> Vec<Value> {
        drop(self.server.stdin.take());
        let rest = self.lines.iter().map(|line| serde_json::from_str(&line).unwrap()).collect();
        assert!(self.server.wait().unwrap().success());
        rest
    }

    pub fn write(&mut self, line: impl AsRef<[u8]>) {
        self.server.stdin.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    /// Sends a request, and gives its id.
    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let id = self.last_id;
        self.write(
            json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string(),
        );
        id
    }

    #[track_caller]
    pub fn next_message(&mut self) -> Value {
        let line = self.lines.recv_timeout(PATIENCE).expect("the server answers");
        let message: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        message
    }

    /// Waits for the response with this id, passing over others.
    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        loop {
            let message = self.next_message();
            if message["id"] == id {
                return message;
            }
        }
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.response(id)
    }

    /// The names of the tools on offer.
    pub fn tools(&mut self) -> Vec<String> {
        let listed = self.request("tools/list", json!({}));
        let tools = listed["result"]["tools"].as_array().unwrap_or_else(|| panic!("{listed}"));
        tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    /// A tool's answer, or the error that it reports.
    #[track_caller]
    pub fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let response = self.request("tools/call", json!({ "name": name, "arguments": arguments }));
        let result = &response["result"];
        let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"));
        if result["isError"] == true { Err(text.to_owned()) } else { Ok(text.to_owned()) }
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}
