//! The dialog that sets up a connection to a bucket, tests it and browses its folders.

pub mod account;
pub mod draw;

use std::collections::BTreeMap;
use std::sync::Arc;

use deltaglass_core::runtime::network;
use deltaglass_core::{Progress, Result, bail, error};
use deltaglass_table::Address;
use deltaglass_table::bucket::{self, Bucket, Cloud, Connection, ObjectUrl, Registry, SignIn};
use deltaglass_table::discovery::browsing::{self, FolderContents};
use deltaglass_table::discovery::location;
use deltaglass_table::log::names::LOG;
use futures::future;
use strum::VariantArray;

use crate::app::{App, Command};
use crate::dialogs::Dialog;
use crate::jobs::{Jobs, Load, Same, Task};
use account::BucketList;

/// Telling a table from a folder costs a request, so only this many are marked.
const MARKED_FOLDERS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, VariantArray)]
pub enum Service {
    Amazon,
    Compatible,
    Azure,
    Google,
}

/// A field of the form, and the storage option that it sets.
pub struct OptionField {
    pub label: &'static str,
    pub hint: &'static str,
    key: &'static str,
    pub is_secret: bool,
}

const fn open(label: &'static str, hint: &'static str, key: &'static str) -> OptionField {
    OptionField { label, hint, key, is_secret: false }
}

const fn secret(label: &'static str, hint: &'static str, key: &'static str) -> OptionField {
    OptionField { label, hint, key, is_secret: true }
}

const ENDPOINT: OptionField = open("Endpoint", "https://host:9000", "aws_endpoint");
const REGION: OptionField = open("Region", "The profile's, or us-east-1", "aws_region");
const ACCOUNT: OptionField = open("Account", "The storage account's name", "azure_storage_account_name");
const AWS_KEYS: [OptionField; 3] = [
    open("Access key", "", "aws_access_key_id"),
    secret("Secret key", "", "aws_secret_access_key"),
    secret("Session token", "If the keys are temporary", "aws_session_token"),
];
const AZURE_KEYS: [OptionField; 2] =
    [secret("Account key", "", "azure_storage_account_key"), secret("Or a SAS", "sv=…&sig=…", "azure_storage_sas_key")];
const GOOGLE_KEYS: [OptionField; 1] =
    [open("Key file", "The path of a service account's JSON file", "google_service_account")];

impl Service {
    pub fn name(self) -> &'static str {
        match self {
            Self::Amazon => "Amazon S3",
            Self::Compatible => "S3-compatible",
            Self::Azure => "Azure",
            Self::Google => "Google Cloud",
        }
    }

    pub fn cloud(self) -> Cloud {
        match self {
            Self::Amazon | Self::Compatible => Cloud::S3,
            Self::Azure => Cloud::Azure,
            Self::Google => Cloud::Gcs,
        }
    }

    /// The fields that say where the bucket is.
    pub fn location_fields(self) -> &'static [OptionField] {
        match self {
            Self::Amazon => &[REGION],
            Self::Compatible => &[ENDPOINT, REGION],
            Self::Azure => &[ACCOUNT],
            Self::Google => &[],
        }
    }

    /// The fields for [`SignIn::Typed`].
    pub fn keys(self) -> &'static [OptionField] {
        match self.cloud() {
            Cloud::S3 => &AWS_KEYS,
            Cloud::Azure => &AZURE_KEYS,
            Cloud::Gcs => &GOOGLE_KEYS,
        }
    }
}

/// One folder of a bucket, as the dialog lists it.
pub struct BrowsedFolder {
    pub folder: ObjectUrl,
    pub contents: FolderContents,
    /// Whether each of the first `MARKED_FOLDERS` subfolders is a table.
    pub are_tables: Vec<bool>,
}

pub struct ConnectForm {
    pub service: Service,
    /// A bucket's name and perhaps a prefix, or a whole URL.
    pub place: String,
    pub sign_in: SignIn,
    pub profile: String,
    pub allows_writes: bool,
    /// The text of each field, by its storage option.
    typed: BTreeMap<&'static str, String>,
    /// The connection that the form started from. Its options that have no field are kept.
    base: Connection,
    /// The connection that is being tested, and the folder that the dialog shows.
    tested: Option<(Same<Bucket>, ObjectUrl)>,
    browsing: Task<(Same<Bucket>, ObjectUrl), BrowsedFolder>,
    /// The buckets to choose from while none is named.
    buckets: Option<BucketList>,
    profiles: Task<(), Vec<String>>,
    registry: Arc<Registry>,
}

impl ConnectForm {
    fn new(url: Option<&ObjectUrl>, registry: Arc<Registry>) -> Self {
        let base = url.map_or_else(|| registry.fallback(), |url| registry.bucket(url).connection());
        let fields =
            Service::VARIANTS.iter().flat_map(|service| service.location_fields().iter().chain(service.keys()));
        let typed = fields.map(|field| (field.key, base.get(field.key).unwrap_or_default().into())).collect();
        let service = match url.map_or(Cloud::S3, |url| url.cloud) {
            Cloud::S3 if base.get(ENDPOINT.key).is_some() => Service::Compatible,
            Cloud::S3 => Service::Amazon,
            Cloud::Azure => Service::Azure,
            Cloud::Gcs => Service::Google,
        };
        let has_keys = service.keys().iter().any(|field| base.get(field.key).is_some());
        Self {
            registry,
            service,
            place: url.map(ObjectUrl::to_string).unwrap_or_default(),
            sign_in: if has_keys && base.sign_in == SignIn::Usual { SignIn::Typed } else { base.sign_in },
            profile: base.profile.clone().unwrap_or_default(),
            allows_writes: base.allows_writes,
            typed,
            base,
            tested: None,
            browsing: Task::default(),
            buckets: None,
            profiles: Task::default(),
        }
    }

    pub fn text_of(&mut self, field: &OptionField) -> &mut String {
        self.typed.entry(field.key).or_default()
    }

    /// The profiles in `~/.aws`. An error in its files is reported only when a profile is used.
    pub fn profiles(&mut self, jobs: &Jobs) -> Arc<Vec<String>> {
        let load = self.profiles.get(jobs, (), |(), progress| bucket::profile_names(progress));
        load.latest().cloned().unwrap_or_default()
    }

    pub fn url(&self) -> Result<ObjectUrl> {
        let cloud = self.service.cloud();
        let place = self.place.trim();
        let text = if place.contains("://") { place.into() } else { format!("{}://{place}", cloud.scheme()) };
        let url = ObjectUrl::typed(&text)?.filter(|url| url.cloud == cloud);
        url.ok_or_else(|| {
            error!(Invalid, "that URL is not of {}.", self.service.name(), hint = "Give the bucket's name.")
        })
    }

    pub fn connection(&self) -> Result<Connection> {
        let mut connection = self.base.clone();
        let keys = if self.sign_in == SignIn::Typed { self.service.keys() } else { &[] };
        for key in self.typed.keys() {
            connection.set(key, "")?;
        }
        for field in self.service.location_fields().iter().chain(keys) {
            connection.set(field.key, &self.typed[field.key])?;
        }
        // Without an endpoint, the keys for another server would be sent to Amazon.
        if self.service == Service::Compatible && connection.get(ENDPOINT.key).is_none() {
            bail!(Invalid, "the endpoint is missing.", hint = "Write it like https://host:9000.");
        }
        let has_profile = self.sign_in == SignIn::Usual && self.service.cloud() == Cloud::S3;
        connection.profile = Some(self.profile.clone()).filter(|name| has_profile && !name.is_empty());
        connection.sign_in = self.sign_in;
        connection.allows_writes = self.allows_writes;
        Ok(connection)
    }

    /// Lists the typed folder, with a client of its own, so that no open table is touched.
    pub fn test(&mut self) {
        let (Ok(url), Ok(connection)) = (self.url(), self.connection()) else { return };
        self.browsing = Task::default();
        self.tested = Some((Same(Bucket::new(&url, connection, &self.registry)), url));
    }

    pub fn list_buckets(&mut self) {
        self.buckets = self.connection().ok().map(|connection| BucketList::new(self.service.cloud(), connection));
    }

    /// Returns `None` unless the buckets have been asked for with the form's current values.
    pub fn buckets(&mut self) -> Option<&mut BucketList> {
        let typed = (self.service.cloud(), self.connection());
        let is_named = !self.place.trim().is_empty();
        self.buckets.take_if(|list| is_named || typed != (list.cloud, Ok(list.connection.clone())));
        self.buckets.as_mut()
    }

    pub fn go_to(&mut self, folder: ObjectUrl) {
        self.place = folder.to_string();
        if let Some((_, shown)) = &mut self.tested {
            *shown = folder;
        }
    }

    /// Returns `None` until the form has been tested with its current values.
    pub fn browsed(&mut self, jobs: &Jobs) -> Option<Load<BrowsedFolder>> {
        let typed = (self.url(), self.connection());
        if let Some((Same(bucket), _)) = &self.tested {
            bucket.set_allows_writes(self.allows_writes);
        }
        self.tested.take_if(|(Same(bucket), folder)| typed != (Ok(folder.clone()), Ok(bucket.connection())));
        let tested = self.tested.clone()?;
        Some(self.browsing.get(jobs, tested, |(Same(bucket), folder), progress| browse(&bucket, folder, progress)))
    }
}

fn browse(bucket: &Bucket, folder: ObjectUrl, progress: &Progress) -> Result<BrowsedFolder> {
    progress.begin("Connecting", 0);
    let contents = network::wait(browsing::browse(bucket, &folder), progress)?;
    let marked = contents.folders.iter().take(MARKED_FOLDERS);
    let answers = async { Ok(future::join_all(marked.map(|inner| location::is_table_in(bucket, inner))).await) };
    let are_tables = network::wait(answers, progress)?.into_iter().map(|answer| answer == Ok(true)).collect();
    Ok(BrowsedFolder { folder, contents, are_tables })
}

impl App {
    /// The bucket of the open table, or of the open folder of tables.
    pub fn bucket(&self) -> Option<Arc<Bucket>> {
        match &self.session {
            Some(session) => session.cursor.table.store.bucket().cloned(),
            None => self.lake.as_ref()?.address().as_url().map(|url| self.jobs.config().buckets.bucket(url)),
        }
    }

    /// The URL of the open table, if it is in a bucket.
    pub fn open_url(&self) -> Option<&ObjectUrl> {
        self.session.as_ref()?.cursor.table.root().as_url()
    }

    pub fn offer_connection(&mut self, url: Option<&str>) {
        let table = url.map(|url| url.split(&format!("/{LOG}")).next().unwrap_or(url));
        let url = table.and_then(|table| ObjectUrl::parse(table).ok()?);
        let url = url.map(|url| self.open_url().filter(|open| url.inside(open).is_some()).cloned().unwrap_or(url));
        let mut form = ConnectForm::new(url.as_ref(), self.jobs.config().buckets.clone());
        form.test();
        self.notice = None;
        self.dialog = Some(Dialog::Connect(form.into()));
    }

    pub fn use_connection(&mut self, opens: bool) {
        let Some(Dialog::Connect(form)) = &self.dialog else { return };
        let (Ok(url), Ok(connection)) = (form.url(), form.connection()) else { return };
        self.settings.connections.insert(url.bucket(), connection.without_secrets());
        self.jobs.config().buckets.bucket(&url).reconnect(connection);
        self.dialog = None;
        let table = self.session.as_ref().map(|session| &session.cursor.table);
        // A catalog's table takes the endpoint and the region when it is opened.
        if let Some(name) = table.and_then(|table| table.store.catalog_name()).filter(|_| !opens) {
            return self.run(Command::Open(name.to_string()));
        }
        if opens { self.run(Command::Open(url.to_string())) } else { self.refresh() }
    }

    pub fn forget_connection(&mut self, bucket: &str) {
        self.settings.connections.remove(bucket);
        if let Ok(Some(url)) = ObjectUrl::parse(bucket) {
            let buckets = &self.jobs.config().buckets;
            buckets.bucket(&url).reconnect(buckets.fallback());
        }
        self.dialog = None;
    }

    pub fn toggle_writes(&mut self) {
        let Some(bucket) = self.bucket() else { return };
        bucket.set_allows_writes(!bucket.allows_writes());
        // A catalog's table has a bucket of its own, and the consent is for that table alone.
        if self.session.as_ref().is_none_or(|session| session.cursor.table.store.catalog_name().is_none()) {
            self.settings.connections.insert(bucket.url.bucket(), bucket.connection().without_secrets());
        }
    }

    pub fn clear_cache(&mut self) {
        let cache = self.home.cache(&self.settings);
        self.clearing = Some(self.jobs.start(move |_| cache.shrink_to(0)));
    }

    pub fn also_read(&mut self, place: &str) {
        self.notice = None;
        self.jobs.config().options().also_read.push(Address::of(place));
        self.refresh();
    }
}
