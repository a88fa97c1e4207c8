//! The keys, tokens and kubeconfigs of one cluster.

use std::path::Path;

use anyhow::Result;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::control_plane::SERVICE_HOST;
use crate::scope::Scope;

pub const ADMIN: &str = "admin";
/// An administrator of its own, so that the audit log tells the operator from the test.
pub const OPERATOR_ADMIN: &str = "operator-admin";
/// The controller manager, the scheduler and the kubelets. Left out of the audit log.
pub const SYSTEM: &str = "testbed-system";

pub struct Credentials {
    secret: Vec<u8>,
}

impl Credentials {
    /// Writes `tls.crt`, `tls.key`, `accounts.key`, `accounts.pub` and `tokens.csv`.
    pub fn create(scope: &Scope) -> Result<Self> {
        let serving = rcgen::generate_simple_self_signed(["127.0.0.1", SERVICE_HOST].map(String::from))?;
        scope.write("tls.crt", serving.cert.pem())?;
        scope.write("tls.key", serving.signing_key.serialize_pem())?;
        let accounts = rcgen::KeyPair::generate()?;
        scope.write("accounts.key", accounts.serialize_pem())?;
        scope.write("accounts.pub", accounts.public_key_pem())?;

        let credentials = Self { secret: rcgen::KeyPair::generate()?.serialize_der() };
        let row = |user| format!("{},{user},{user},system:masters\n", credentials.token(user));
        scope.write("tokens.csv", [ADMIN, OPERATOR_ADMIN, SYSTEM].map(row).concat())?;
        Ok(credentials)
    }

    pub fn token(&self, user: &str) -> String {
        hex::encode(Sha256::new().chain_update(user).chain_update(&self.secret).finalize())
    }
}

pub fn kubeconfig(url: &str, certificate: &Path, login: Value) -> String {
    let cluster = json!({"server": url, "certificate-authority": certificate});
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "testbed", "cluster": cluster}],
        "users": [{"name": "testbed", "user": login}],
        "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": "testbed"}}],
        "current-context": "testbed",
    });
    format!("{config:#}\n")
}

/// A client that belongs to the calling runtime.
pub async fn client(kubeconfig: &Path) -> Result<Client> {
    let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    // Retries would hide an eviction that a disruption budget refuses.
    config.default_retry = false;
    Ok(Client::try_from(config)?)
}
