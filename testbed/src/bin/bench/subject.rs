//! The operator that is being measured.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use testbed::policy::{CHART, NAMESPACE};
use testbed::{Cluster, Operator};

pub enum Subject {
    Ours(PathBuf),
    Rival { binary: PathBuf, crds: PathBuf },
}

impl Subject {
    /// All that it needs to start, and no policy.
    pub async fn install(&self, cluster: &Cluster) -> Result<()> {
        match self {
            Self::Ours(_) => {
                let no_policies = ["--set=clusterPolicy.deployCR=false,crds.defaultCR.install=false"];
                cluster.install_chart(CHART, NAMESPACE, &no_policies).await
            }
            Self::Rival { crds, .. } => {
                cluster.create_namespace(NAMESPACE).await?;
                cluster.apply_path(crds).await
            }
        }
    }

    pub async fn start(&self, cluster: &Cluster) -> Result<Operator> {
        match self {
            Self::Ours(binary) => Operator::start(cluster, binary, NAMESPACE, &["--leader-elect"]).await,
            Self::Rival { binary, .. } => Operator::start_rival(cluster, binary, NAMESPACE),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Ours(binary) | Self::Rival { binary, .. }) = self;
        binary.file_name().unwrap_or_default().display().fmt(formatter)
    }
}
