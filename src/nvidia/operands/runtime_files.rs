//! Gives a container the runtime's configuration and socket, so that it can add runtimes.

use crate::api::nvidia::EnvVar;
use crate::nvidia::container::{Steps, value_of};
use crate::nvidia::context::{Context, runtime_class_name};
use crate::nvidia::platform::Runtime;
use crate::nvidia::{host, releases};
use crate::stack::Problem;
use crate::stack::pod::{Container, Volume};

/// A section's variables. Those that hold paths are paths on the node, and win over the platform's.
#[derive(Clone, Copy)]
pub struct Overrides<'a> {
    pub field: &'static str,
    pub env: &'a [EnvVar],
}

/// The runtime's name, and its own variables for the configuration and the socket.
fn names(runtime: Runtime) -> (&'static str, &'static str, &'static str) {
    match runtime {
        Runtime::Containerd => ("containerd", "CONTAINERD_CONFIG", "CONTAINERD_SOCKET"),
        Runtime::Crio => ("crio", "CRIO_CONFIG", "RUNTIME_SOCKET"),
        Runtime::Docker => ("docker", "DOCKER_CONFIG", "DOCKER_SOCKET"),
    }
}

pub fn name_runtime(context: &Context, main: Container) -> Container {
    let runtime = context.platform.runtime;
    let class = (runtime == Runtime::Containerd).then(|| runtime_class_name(context.spec));
    main.env("RUNTIME", names(runtime).0).env_if_set("CONTAINERD_RUNTIME_CLASS", class)
}

impl Overrides<'_> {
    pub fn with_files(self, context: &Context, main: Container) -> Result<Container, Problem> {
        let platform = context.platform;
        let given = |name| value_of(self.env, name);
        let (_, config_variable, socket_variable) = names(platform.runtime);
        let (usual_config, usual_drop_in) = releases::runtime_files(context);
        let config = given(config_variable).or(given("RUNTIME_CONFIG")).unwrap_or(usual_config);
        let mut main = self.expose(main, config, "config-dir", &["RUNTIME_CONFIG", config_variable])?;
        if let Some(usual) = usual_drop_in {
            let drop_in = given("RUNTIME_DROP_IN_CONFIG").unwrap_or(usual);
            main = self.expose(main, drop_in, "config-dir.d", &["RUNTIME_DROP_IN_CONFIG"])?;
            main = main.env("RUNTIME_DROP_IN_CONFIG_HOST_PATH", drop_in);
        }
        if let Some(usual) = platform.socket {
            let socket = given(socket_variable).or(given("RUNTIME_SOCKET")).unwrap_or(usual);
            main = self.expose(main, socket, "sock-dir", &["RUNTIME_SOCKET", socket_variable])?;
        }
        let sources =
            given("RUNTIME_CONFIG_SOURCE").or(platform.config_source.filter(|_| config == usual_config));
        Ok(main.env_if_set(
            "RUNTIME_CONFIG_SOURCE",
            sources.map(|text| text.replace("file=/", "file=/host/")).as_deref(),
        ))
    }

    pub fn with_nri_socket(self, main: Container) -> Result<Container, Problem> {
        let socket = value_of(self.env, "NRI_SOCKET").unwrap_or("/var/run/nri/nri.sock");
        self.expose(main, socket, "nri-sock-dir", &["NRI_SOCKET"])
    }

    /// Files are replaced rather than edited, so it is a file's directory that is mounted.
    fn expose(
        self,
        main: Container,
        path: &str,
        place: &str,
        variables: &[&str],
    ) -> Result<Container, Problem> {
        let parts =
            path.rsplit_once('/').filter(|(directory, file)| directory.starts_with('/') && !file.is_empty());
        let (directory, file) = parts.ok_or_else(|| {
            Problem::invalid(
                self.field,
                format!("{path:?} is not the absolute path of a file in a directory"),
            )
        })?;
        let at = format!("/runtime/{place}");
        let main = main.mount(Volume::created_directory(&place.replace('.', "-"), directory).at(&at));
        Ok(variables.iter().fold(main, |main, name| main.env(name, host::join(&at, file))))
    }
}
