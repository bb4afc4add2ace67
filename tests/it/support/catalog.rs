//! A Unity Catalog on loopback, with canned replies. tests/clouds has the real server.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::Fixture;

pub const TOKEN: &str = "dummy-token";

#[derive(Clone, Default)]
pub struct MockCatalog {
    pub url: String,
    /// The key is the path after the API's base, followed by the names in its query.
    replies: Arc<Mutex<BTreeMap<String, (u16, Value)>>>,
    pub requests: Arc<Mutex<Vec<String>>>,
    is_open_to_all: bool,
}

impl MockCatalog {
    pub fn start() -> Self {
        Self::default().listening()
    }

    pub fn start_without_logins() -> Self {
        Self { is_open_to_all: true, ..Self::default() }.listening()
    }

    fn listening(self) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let catalog = Self { url: format!("http://{}", listener.local_addr().unwrap()), ..self };
        let server = catalog.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| server.serve(stream)));
        catalog
    }

    pub fn reply(&self, path: &str, status: u16, body: Value) {
        self.replies.lock().insert(path.into(), (status, body));
    }

    /// Serves a table under `name`, and returns its entry for a listing.
    pub fn register(&self, name: &str, table: &Fixture) -> Value {
        let info = json!({
            "name": name.rsplit('.').next(),
            "table_id": name,
            "data_source_format": "DELTA",
            "storage_location": url::Url::from_file_path(&table.root).unwrap().as_str(),
        });
        self.reply(&format!("tables/{name}"), 200, info.clone());
        info
    }

    fn serve(&self, mut stream: TcpStream) {
        let head: Vec<String> =
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { return };
        let url = url::Url::parse(&self.url).unwrap().join(target).unwrap();
        let mut path = url.path().trim_start_matches("/api/2.1/unity-catalog/").to_owned();
        path.extend(url.query_pairs().filter(|(key, _)| key.ends_with("_name")).map(|(_, name)| format!(" {name}")));
        let (status, body) = match self.replies.lock().get(&path) {
            _ if !self.is_open_to_all && !head.contains(&format!("authorization: Bearer {TOKEN}")) => (401, json!({})),
            Some(reply) => reply.clone(),
            None => (404, json!({ "error_code": "TABLE_NOT_FOUND" })),
        };
        self.requests.lock().push(path);
        let _ = write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}");
    }
}
