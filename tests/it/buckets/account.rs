//! Lists an account's buckets, against a server on loopback that gives one answer.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use deltaglass_core::{Result, block_on};
use deltaglass_table::Config;
use deltaglass_table::bucket::{Cloud, Connection, Registry, SignIn, list_buckets};

use crate::support::driver::Driver;
use crate::support::*;

const BUCKETS: &str = "<ListAllMyBucketsResult><Owner><ID>1</ID></Owner><Buckets>\
    <Bucket><Name>lake</Name></Bucket><Bucket><Name>logs</Name></Bucket></Buckets></ListAllMyBucketsResult>";

/// Returns the server's URL, and a handle that gives the head of the request that it got.
fn answering(status: u16, body: &'static str) -> (String, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let serve = move || {
        let (mut stream, _) = listener.accept().unwrap();
        let head = Vec::from_iter(
            BufReader::new(&stream).lines().map(|line| line.unwrap()).take_while(|line| !line.is_empty()),
        );
        write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len())
            .unwrap();
        head.join("\n")
    };
    (url, thread::spawn(serve))
}

fn connection(sign_in: SignIn, options: &[(&str, &str)]) -> Connection {
    let mut connection = Connection::default();
    connection.sign_in = sign_in;
    for (key, value) in options {
        connection.set(key, value).unwrap();
    }
    connection
}

fn names(cloud: Cloud, sign_in: SignIn, options: &[(&str, &str)]) -> Result<Vec<String>> {
    let buckets = block_on(list_buckets(cloud, connection(sign_in, options), &Registry::default()))?;
    Ok(buckets.iter().map(ToString::to_string).collect())
}

fn s3_options(url: &str) -> [(&str, &str); 3] {
    [("aws_endpoint", url), ("aws_access_key_id", "dummy-id"), ("aws_secret_access_key", "dummy-secret")]
}

fn on_s3(url: &str, sign_in: SignIn) -> Result<Vec<String>> {
    names(Cloud::S3, sign_in, &s3_options(url))
}

#[test]
fn each_cloud_gets_a_signed_request_and_its_answer_is_read() {
    let (url, server) = answering(200, BUCKETS);
    assert_eq!(on_s3(&url, SignIn::Typed).unwrap(), ["s3://lake", "s3://logs"]);
    assert_has(&server.join().unwrap(), &["GET / ", "AWS4-HMAC-SHA256 Credential=dummy-id"]);

    let containers = "<EnumerationResults><Containers><Container><Name>lake</Name><Properties/></Container>\
        </Containers><NextMarker/></EnumerationResults>";
    let (url, server) = answering(200, containers);
    let options = [("azure_endpoint", &*url), ("account_name", "shop"), ("account_key", "ZHVtbXk=")];
    assert_eq!(names(Cloud::Azure, SignIn::Typed, &options).unwrap(), ["az://lake"]);
    assert_has(&server.join().unwrap(), &["GET /?comp=list ", "SharedKey shop:"]);

    let (url, server) = answering(200, "<ListAllMyBucketsResult><Buckets/></ListAllMyBucketsResult>");
    let key = serde_json::json!({
        "private_key": "", "private_key_id": "", "client_email": "", "project_id": "shop",
        "gcs_base_url": url, "disable_oauth": true,
    });
    assert_eq!(names(Cloud::Gcs, SignIn::Typed, &[("google_service_account_key", &key.to_string())]).unwrap(), [""; 0]);
    assert_has(&server.join().unwrap(), &["GET / ", "x-goog-project-id: "]);
}

#[test]
fn a_refusal_or_an_odd_answer_says_what_to_do() {
    let failure = |status, body| on_s3(&answering(status, body).0, SignIn::Typed).unwrap_err().to_string();
    assert_has(&failure(403, "<Error><Code>AccessDenied</Code></Error>"), &["type the bucket's name"]);
    assert_has(&failure(200, "<html><body>Sign in</body></html>"), &["not a list of them", "Check the endpoint"]);
    assert_has(&on_s3("http://127.0.0.1:9", SignIn::Anonymous).unwrap_err().to_string(), &["Type its name"]);
}

#[test]
fn the_dialog_lists_the_buckets_while_none_is_named() {
    let mut driver = Driver::launch(tempfile::tempdir().unwrap(), None, false);
    driver.click("Connect to a bucket…");
    driver.click("S3-compatible");
    driver.click("Keys");
    driver.fill("Endpoint", &answering(200, BUCKETS).0);
    driver.fill("Access key", "dummy-id");
    driver.fill("Secret key", "dummy-secret");
    driver.click("List the buckets");
    driver.shows(&["This login has 2 buckets.", "Bucket lake", "Bucket logs"]);
}

#[test]
fn a_bare_scheme_typed_as_a_path_lists_the_buckets() {
    let config = Config::default();
    config.buckets.set_fallback(connection(SignIn::Typed, &s3_options(&answering(200, BUCKETS).0)));
    let mut driver = Driver::configured(config);
    driver.enter("Path", "s3://");
    driver.shows(&["This login has 2 buckets.", "Bucket lake", "Bucket logs"]);
}
