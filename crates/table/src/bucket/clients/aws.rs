//! Builds the client for S3 and S3-compatible servers.

use std::sync::Arc;

use deltaglass_core::Result;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential};
use object_store::client::HttpClient;

use super::aws_profile::Profiles;
use super::options::Options;
use super::service::{Service, Signer};
use super::{
    ADVICE_ON_CATALOG, ADVICE_ON_MACHINE, ADVICE_ON_NONE, Client, ClientSetup, Explained, RETRIES, built,
    client_options, no_credentials,
};
use crate::bucket::connection::{CUSTOMER_KEY, ENCRYPTION, KMS_KEY};
use crate::bucket::vending::Keys;
use crate::bucket::{Cloud, SignIn};

const KEYS: [Key; 2] = [Key::AccessKeyId, Key::SecretAccessKey];
const CREDENTIALS: [Key; 5] =
    [Key::AccessKeyId, Key::SecretAccessKey, Key::Token, Key::WebIdentityTokenFile, Key::RoleArn];
const ENDPOINTS: [Key; 2] = [Key::Endpoint, Key::S3Endpoint];
const REGIONS: [Key; 2] = [Key::Region, Key::DefaultRegion];

pub async fn build(setup: ClientSetup<'_>) -> Result<Client> {
    let profiles = Profiles::load(setup.connection.profile.clone()).await?;
    let options = options(&setup, &profiles).await?;
    let bundle = profiles.ca_bundle()?;
    let transport = setup.transport(&options, bundle.iter().flat_map(|bundle| bundle.authorities.clone()).collect())?;

    let mut builder = AmazonS3Builder::new().with_client_options(client_options());
    for (key, value) in &options.0 {
        builder = builder.with_config(*key, value);
    }
    builder = builder.with_bucket_name(&setup.url.authority).with_retry(RETRIES).with_http_connector(transport.clone());
    let own_region = builder.get_config_value(&Key::Region).unwrap_or("us-east-1".into());
    let has_endpoint = options.has_any(&ENDPOINTS);
    let region = setup.region.unwrap_or(&own_region);
    builder = builder.with_region(region);
    if !has_endpoint {
        builder = on_amazon(builder, &setup.url.authority, region);
    }

    let endpoint = [Key::S3Endpoint, Key::Endpoint].iter().find_map(|key| builder.get_config_value(key));
    let service_url = endpoint.unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
    let service_region = region.to_owned();
    let is_anonymous = setup.connection.sign_in == SignIn::Anonymous || options.is_on(Key::SkipSignature);
    let advice = match (setup.vending, setup.connection.sign_in) {
        (Some(vending), _) => {
            builder = builder.with_skip_signature(false).with_credentials(vending.provider(vended));
            ADVICE_ON_CATALOG.into()
        }
        _ if is_anonymous => {
            builder = builder.with_skip_signature(true);
            ADVICE_ON_NONE.into()
        }
        _ if Options::given(setup.connection).has_any(&KEYS) => {
            "Check the access key, the secret key and any session token that you have given.".into()
        }
        _ if options.has_any(&KEYS) => "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN.".into(),
        _ if options.has_any(&[Key::WebIdentityTokenFile]) && options.has_any(&[Key::RoleArn]) => {
            "Check the token in AWS_WEB_IDENTITY_TOKEN_FILE, and that AWS_ROLE_ARN trusts it.".into()
        }
        (_, SignIn::InstanceMetadata) => ADVICE_ON_MACHINE.into(),
        (_, SignIn::Typed) => return Err(no_credentials(Cloud::S3)),
        _ => {
            builder = builder.with_credentials(Arc::new(profiles.login(own_region, bundle.as_ref())?));
            profiles.advice()
        }
    };
    let credentials = Explained::new(built(builder.clone().build(), &options)?.credentials(), &advice, &options);
    let objects = Arc::new(built(builder.with_credentials(credentials).build(), &options)?);
    let signer = Signer::Aws { credentials: objects.credentials().clone(), region: service_region };
    Ok(Client {
        service: (!is_anonymous).then(|| Service { url: service_url, signer, http: HttpClient::new(transport) }),
        server: options.joined(&ENDPOINTS),
        has_endpoint,
        secrets: options.secrets(),
        advice,
        ..Client::new(objects)
    })
}

async fn options(setup: &ClientSetup<'_>, profiles: &Profiles) -> Result<Options<Key>> {
    let mut options = Options::given(setup.connection);
    let mut environment = Options::of_environment("AWS_");
    if setup.connection.profile.is_some() || setup.vending.is_some() {
        environment.remove(&CREDENTIALS);
    }
    if let Some(vending) = &setup.vending {
        let grant = vending.grant().await?;
        options.fill(Key::Endpoint, grant.endpoint.as_deref());
        options.fill(Key::Region, grant.region.as_deref());
    }
    // Half of one login must never be completed from another.
    for group in [&CREDENTIALS[..], &ENDPOINTS, &REGIONS] {
        if options.has_any(group) {
            environment.remove(group);
        }
    }
    if profiles.ignores_endpoints() {
        environment.remove(&ENDPOINTS);
    } else if !options.has_any(&ENDPOINTS) {
        environment.fill(Key::Endpoint, profiles.endpoint());
    }
    options.fill_from(&environment);
    options.fill(Key::DefaultRegion, profiles.region());
    name_encryption(&mut options);
    options.check_characters(&REGIONS, &[Key::AccessKeyId, Key::Token])?;
    options.check_endpoints(&ENDPOINTS)?;
    Ok(options)
}

/// `object_store` drops a key in silence unless it is also told the kind of encryption.
fn name_encryption(options: &mut Options<Key>) {
    let is_kms = options.named(ENCRYPTION).is_some_and(|kind| kind.starts_with("aws:kms"));
    let kind = match (options.named(CUSTOMER_KEY), options.named(KMS_KEY)) {
        (Some(_), _) => "sse-c",
        (None, Some(_)) if !is_kms => "aws:kms",
        _ => return,
    };
    options.0.extend(ENCRYPTION.parse().ok().map(|key| (key, kind.to_owned())));
}

/// Directory buckets and China's regions have hosts of their own.
fn on_amazon(builder: AmazonS3Builder, bucket: &str, region: &str) -> AmazonS3Builder {
    if let Some((_, zone)) = bucket.strip_suffix("--x-s3").and_then(|name| name.rsplit_once("--")) {
        // Another region's host does not exist, so no reply would name the right one.
        return builder.with_s3_express(true).with_region(region_of_zone(zone).unwrap_or(region.into()));
    }
    if region.starts_with("cn-") {
        let endpoint = format!("https://s3.{region}.amazonaws.com.cn");
        return builder.with_endpoint(endpoint).with_virtual_hosted_style_request(false);
    }
    builder
}

/// `usw2-az1` is in `us-west-2`.
fn region_of_zone(zone: &str) -> Option<String> {
    let (area, rest) = zone.split('-').next()?.split_at_checked(2)?;
    let (initials, number) = rest.split_at(rest.find(|letter: char| letter.is_ascii_digit())?);
    let direction =
        |initial| ["north", "south", "east", "west", "central"].into_iter().find(|it| it.starts_with(initial));
    Some(format!("{area}-{}-{number}", initials.chars().map(direction).collect::<Option<String>>()?))
}

fn vended(keys: Keys) -> Option<AwsCredential> {
    let Keys::Aws { id, secret, token } = keys else { return None };
    Some(AwsCredential { key_id: id, secret_key: secret, token })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_bucket_names_its_region() {
        let place = |bucket| {
            let builder = on_amazon(AmazonS3Builder::new().with_region("eu-west-1"), bucket, "eu-west-1");
            [Key::Region, Key::S3Express].map(|key| builder.get_config_value(&key).unwrap())
        };
        assert_eq!(place("lake--usw2-az1--x-s3"), ["us-west-2", "true"]);
        assert_eq!(place("a--b--apne1-az4--x-s3"), ["ap-northeast-1", "true"]);
        assert_eq!(place("lake--usgw1-az1--x-s3"), ["eu-west-1", "true"]);
        assert_eq!(place("lake"), ["eu-west-1", "false"]);
    }
}
