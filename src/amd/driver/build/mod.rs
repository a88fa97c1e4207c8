//! The pod that builds, signs and pushes a driver image. `build.sh` says what it does with all this.

mod openshift;
mod recipe;

use recipe::Recipe;

use super::Target;
use crate::api::amd::RegistryTls;
use crate::api::common::{NameRef, non_empty};
use crate::fleet::Kind;
use crate::stack::Problem;
use crate::stack::pod::{Container, Pods, Volume, literal};

/// Other tags of this image are rebuilt daily.
const BUILDER: &str = "quay.io/buildah/stable:v1.43.5-immutable";
const ACCOUNT: &str = "amd-gpu-operator-driver-builder";
const AMD_REPOSITORY: &str = "https://repo.radeon.com";
const HOME: &str = "/build";

/// `None` where there is no recipe.
pub fn pod(target: &Target) -> Result<Option<Pods>, Problem> {
    let sources = target.settings.image_build.clone().unwrap_or_default();
    let (Some(image), Some(recipe)) = (target.image, Recipe::of(target, &sources)) else { return Ok(None) };
    let repository = address("amdgpuInstallerRepoURL", &target.settings.amdgpu_installer_repo_url)?;
    let repository = repository.unwrap_or(AMD_REPOSITORY).trim_end_matches('/');
    let packages = address("imageBuild.packageRepoURL", &sources.package_repo_url)?;
    let amd_key = format!("{repository}/rocm/rocm.gpg.key");
    let package_key = address("imageBuild.gpgKeyURL", &sources.gpg_key_url)?.unwrap_or(&amd_key);

    let mut build = Container::new("build", non_empty(&sources.builder_image).unwrap_or(BUILDER))
        .privileged()
        .run_as_root()
        .telling_last_words()
        .command(["bash", "-c", &literal(include_str!("build.sh")), "build"])
        .mount(Volume::empty_dir("work", &format!("{HOME}/work")));
    build.spec.working_dir = Some(HOME.into());

    let mut variables = vec![
        ("IMAGE", image),
        ("INSECURE", insecure(&target.settings.image_registry_tls)),
        ("BASE_INSECURE", insecure(&sources.base_image_registry_tls)),
        ("BASE_IMAGE", &recipe.base_image),
        ("SOURCE_IMAGE", &recipe.source_image),
        ("RECIPE", &recipe.script),
        ("KERNEL", target.kernel),
        ("VERSION", target.version),
        ("MODULE", recipe.module),
        ("MODULE_DIR", recipe.module_dir),
        ("REPO_URL", repository),
        ("PACKAGE_REPO_URL", packages.unwrap_or_default()),
        ("GPG_KEY_URL", package_key),
    ];
    // These are no problem as long as the image exists, so it is the pod that reports them.
    let signing = signing_secrets(target);
    match (&recipe.build_image, &signing) {
        (Err(obstacle), _) | (_, Err(obstacle)) => variables.push(("OBSTACLE", obstacle)),
        (Ok(build_image), Ok(secrets)) => {
            variables.push(("BUILD_IMAGE", build_image));
            for (key, secret) in secrets {
                variables.push(("SIGN", include_str!("sign.sh")));
                build = build.mount(secret_at(&format!("signing/{key}"), secret));
            }
        }
    }
    for (name, value) in variables.into_iter().filter(|(_, value)| !value.is_empty()) {
        build = build.env(name, literal(value));
    }
    for (name, value) in proxy(target) {
        build = build.env(name, literal(value)).env(&name.to_lowercase(), literal(value));
    }
    for (index, secret) in credentials(target).into_iter().enumerate() {
        build = build.mount(secret_at(&format!("credentials/{index:02}"), secret));
    }
    let build = build.when(target.config.openshift, openshift::with_cluster_access);

    let mut pods = Pods::new("", &[], ACCOUNT).container(build);
    pods.spec.priority_class_name = None;
    // The script is process 1, which ignores the request to stop, and has nothing to save.
    pods.spec.termination_grace_period_seconds = Some(1);
    Ok(Some(pods))
}

/// An address becomes one line of the package manager's configuration.
fn address<'a>(field: &str, value: &'a Option<String>) -> Result<Option<&'a str>, Problem> {
    match non_empty(value).map(str::trim) {
        // It is not quoted, as it may hold a password.
        Some(text) if text.contains(char::is_control) => {
            Err(Problem::invalid(&format!("driver.{field}"), "must be a single line"))
        }
        text => Ok(text),
    }
}

/// buildah has one switch for both options.
fn insecure(tls: &Option<RegistryTls>) -> &'static str {
    let options = tls.iter().flat_map(|tls| [tls.insecure, tls.insecure_skip_tls_verify]);
    if options.flatten().any(|on| on) { "true" } else { "" }
}

/// The Secrets to sign with, each with the key that it must have: both or none.
fn signing_secrets<'a>(target: &Target<'a>) -> Result<Vec<(&'static str, &'a str)>, String> {
    let Some(sign) = &target.settings.image_sign else { return Ok(Vec::new()) };
    let [key, cert] = [&sign.key_secret, &sign.cert_secret].map(|secret| secret.as_ref()?.name());
    let checked = |key: &'static str, name: Option<&'a str>| {
        let field = format!("driver.imageSign.{key}Secret");
        let name = name.ok_or_else(|| format!("signing also needs spec.{field}"))?;
        let secret = target.stack.source(Kind::Secret, name, &field).map_err(|problem| problem.message)?;
        match secret.keys.iter().any(|known| known == key) {
            true => Ok((key, name)),
            false => Err(format!("spec.{field} names the Secret {name}, which has no key {key:?}")),
        }
    };
    match key.or(cert) {
        Some(_) => Ok(vec![checked("key", key)?, checked("cert", cert)?]),
        None => Ok(Vec::new()),
    }
}

/// The driver's own secret comes first, since the first one for a registry is the one that pushes.
fn credentials<'a>(target: &Target<'a>) -> Vec<&'a str> {
    let own = target.settings.image_registry_secret.as_ref().and_then(NameRef::name);
    let mut names = target.pull_secrets.to_vec();
    names.sort_by_key(|name| Some(*name) != own);
    names
}

/// The operator's own proxy, or else OpenShift's.
fn proxy<'a>(target: &Target<'a>) -> Vec<(&'static str, &'a str)> {
    match target.proxy {
        [] => openshift::proxy(target.stack.fleet),
        own => own.iter().map(|(name, value)| (*name, value.as_str())).collect(),
    }
}

fn secret_at(path: &str, secret: &str) -> Volume {
    Volume::secret(&path.replace('/', "-"), secret, &format!("{HOME}/{path}")).read_only()
}
